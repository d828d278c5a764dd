"""A few invented Polish trees, and parsers that are trained on them in seconds."""

from annotation.trees import Tree, Word, format_tree
from corpus_builder.linguistics.conversion import to_ud


def pdb_tree(text):
    """A tree in the PDB scheme from `form/lemma/tag/head/relation` words. An empty lemma is the lower-case form."""
    words = []
    for entry in text.split():
        form, lemma, tag, head, relation = entry.split("/")
        kind, *values = tag.split(":")
        words.append(Word(form, lemma or form.lower(), kind, kind, "|".join(values) or "_", int(head), relation))
    return Tree(tuple(words))


PDB_TREES = [
    pdb_tree(text)
    for text in (
        "Rybak//subst:sg:nom:m1/2/subj płynie/płynąć/fin:sg:ter:imperf/0/pred do//prep:gen/2/adjunct "
        "brzegu/brzeg/subst:sg:gen:m3/3/comp z//prep:gen:nwok/2/adjunct dalekiej/daleki/adj:sg:gen:f:pos/7/adjunct "
        "wyspy/wyspa/subst:sg:gen:f/5/comp .//interp/2/punct",
        "Stary//adj:sg:nom:m2:pos/2/adjunct żółw//subst:sg:nom:m2/3/subj gryzie/gryźć/fin:sg:ter:imperf/0/pred "
        "sałatę/sałata/subst:sg:acc:f/3/obj .//interp/3/punct",
        "Listonosz//subst:sg:nom:m1/2/subj śpi/spać/fin:sg:ter:imperf/0/pred w//prep:loc:nwok/2/adjunct "
        "hamaku/hamak/subst:sg:loc:m3/3/comp .//interp/2/punct",
        "Gęś//subst:sg:nom:f/2/subj goni/gonić/fin:sg:ter:imperf/0/pred rybaka/rybak/subst:sg:acc:m1/2/obj "
        "po//prep:loc/2/adjunct łące/łąka/subst:sg:loc:f/4/comp .//interp/2/punct",
    )
]
UD_TREES = [to_ud(tree) for tree in PDB_TREES]
SENTENCES = [tree.text for tree in UD_TREES]


def train_udpipe(path):
    """Write a UDPipe model that knows these sentences, and gives some tree for any other. Needs `ufal.udpipe`."""
    from ufal import udpipe

    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText("".join(map(format_tree, UD_TREES * 10)))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.push_back(sentence)
    error = udpipe.ProcessingError()
    options = (
        "epochs=1;dimension=16;batch_size=10;segment_size=20",
        "iterations=3",
        "iterations=8;hidden_layer=20;embedding_form=10;embedding_form_mincount=1;structured_interval=0",
    )
    model = udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), *options, error)
    assert not error.occurred(), error.message
    path.write_bytes(model)
    return path


def train_spacy(folder):
    """Write a small spaCy pipeline with a tagger, a morphologizer and a parser."""
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("pl")
    for name, config in (("tagger", {}), ("morphologizer", {}), ("parser", {"min_action_freq": 1})):
        nlp.add_pipe(name, config=config)
    examples = [Example.from_dict(nlp.make_doc(tree.text), _spacy_columns(tree)) for tree in UD_TREES]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(25):
        nlp.update(examples, sgd=optimizer)
    nlp.to_disk(folder)
    return folder


def _spacy_columns(tree):
    return {
        "tags": [word.xpos.partition(":")[0].upper() for word in tree.words],
        "pos": [word.upos for word in tree.words],
        "morphs": [word.feats for word in tree.words],
        "heads": [(word.head or number) - 1 for number, word in enumerate(tree.words, 1)],
        "deps": [word.deprel if word.head else "ROOT" for word in tree.words],
    }
