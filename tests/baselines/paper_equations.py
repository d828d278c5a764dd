"""The paper's equations in NumPy, for one unpadded sample: a second implementation that shares no code with the model.

Only the weights come from the model. Where it keeps two of the paper's matrices side by side, they are cut apart here.
"""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def gru(w, name, suffix, x, h):
    x_r, x_z, x_n = np.split(w[f"{name}.weight_ih{suffix}"] @ x + w[f"{name}.bias_ih{suffix}"], 3)
    h_r, h_z, h_n = np.split(w[f"{name}.weight_hh{suffix}"] @ h + w[f"{name}.bias_hh{suffix}"], 3)
    z = sigmoid(x_z + h_z)
    return (1 - z) * np.tanh(x_n + sigmoid(x_r + h_r) * h_n) + z * h


def affine(w, name, *vectors):
    """W1 v1 + W2 v2 + ... + b."""
    blocks = np.split(w[f"{name}.weight"], np.cumsum([len(vector) for vector in vectors])[:-1], axis=1)
    return sum(block @ vector for block, vector in zip(blocks, vectors, strict=True)) + w.get(f"{name}.bias", 0)


def encode(w, source, size):
    forward, backward = [np.zeros(size)], [np.zeros(size)]
    for word in source:
        forward.append(gru(w, "encoder", "_l0", w["source_embedding.weight"][word], forward[-1]))  # 5
    for word in reversed(source):
        backward.insert(0, gru(w, "encoder", "_l0_reverse", w["source_embedding.weight"][word], backward[0]))  # 6
    h = [np.concatenate(pair) for pair in zip(forward[1:], backward[:-1], strict=True)]
    return h, np.concatenate([forward[-1], backward[0]])


def first_state(w, kind, ends, a, q):
    text = affine(w, "first_state.text", ends)
    if kind == "text":
        return np.tanh(text)  # 8
    if kind == "fc":
        return np.tanh(text + affine(w, "first_state.image", q))  # 9
    if kind == "aconv":
        return np.tanh(text + affine(w, "first_state.image", sum(a) / len(a)))  # 10
    alpha = [sigmoid(affine(w, "first_state.match_text", ends) + affine(w, "first_state.match_patch", x)) for x in a]
    weighted = sum(alpha_i * a_i for alpha_i, a_i in zip(alpha, a, strict=True))  # 12
    return np.tanh(text + affine(w, "first_state.image", weighted / len(a)))  # 11


def attend(w, name, s, values, earlier):
    coverage = sum(earlier, np.zeros(len(values)))  # 23, 24
    e = [
        w[f"{name}.score.weight"][0]
        @ np.tanh(affine(w, f"{name}.query", s) + w[f"{name}.coverage"] * c_i + affine(w, f"{name}.key", value))
        for value, c_i in zip(values, coverage, strict=True)
    ]  # 25, 26
    alpha = softmax(np.array(e))  # 18, 21
    earlier.append(alpha)
    context = sum(alpha_i * value for alpha_i, value in zip(alpha, values, strict=True))  # 16, 19
    return context, sum(map(min, alpha, coverage))  # 27, 28


def losses(w, settings, source, patches, whole, target, start):
    """The word loss, the coverage loss, and the image's mean share of the modality weights."""
    a = q = None
    if settings.images:
        a = list((patches - w["standard_patches.mean"]) / w["standard_patches.scale"])
        q = (whole - w["standard_whole.mean"]) / w["standard_whole.scale"]
    h, ends = encode(w, source, settings.hidden_size)
    s = s_0 = first_state(w, settings.init, ends, a, q)
    word_loss, coverage_loss, shares, text_alphas, image_alphas = 0, 0, [], [], []
    for previous, y in zip([start, *target[:-1]], target, strict=True):
        c_txt, text_loss = attend(w, "text_attention", s, h, text_alphas)
        beta_txt = sigmoid(affine(w, "text_gate.gate", s, c_txt))  # 14
        c = beta_txt * affine(w, "text_gate.project", c_txt)
        if settings.coverage in ("text", "both"):
            coverage_loss += text_loss  # 29
        if settings.images:
            c_img, image_loss = attend(w, "image_attention", s, a, image_alphas)
            if settings.image_filter != "none":
                gate = sigmoid(affine(w, "image_filter.fixed", s_0, q) + affine(w, "image_filter.state", s))  # 31, 33
                assert len(gate) == (1 if settings.image_filter == "attention" else len(c_img))
            if settings.image_filter == "context":
                c_img = gate * c_img  # 34
            beta_img = sigmoid(affine(w, "image_gate.gate", s, c_img))  # 15
            if settings.image_filter == "attention":
                beta_img = gate * beta_img  # 32
            c = c + beta_img * affine(w, "image_gate.project", c_img)  # 13
            shares.append((beta_img / (beta_img + beta_txt)).item())
            if settings.coverage in ("image", "both"):
                coverage_loss += image_loss  # 30
        embedded = w["target_embedding.weight"][previous]
        s = gru(w, "decoder", "", np.concatenate([embedded, c]), s)  # 7
        p = softmax(affine(w, "output", np.tanh(affine(w, "readout", s, embedded))))  # 22
        word_loss -= np.log(p[y])  # 4
    return word_loss, coverage_loss, np.mean(shares or 0)
