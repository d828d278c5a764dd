"""Training one model, in a folder from which it can always be resumed."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from annotation.errors import InputError
from annotation.wording import count
from corpus_builder.baselines.corpus import Sample, digest
from corpus_builder.baselines.feature_cache import FeatureCache
from corpus_builder.baselines.locks import exclusive
from corpus_builder.baselines.neural.devices import random_state, restore_random_state
from corpus_builder.baselines.neural.headline_writer import MODEL_FILE, HeadlineWriter, reading, save_tensors
from corpus_builder.baselines.rouge import rouge
from corpus_builder.baselines.schedule import Schedule, Validation, epoch_batches
from corpus_builder.baselines.settings import BaselineSettings, System
from corpus_builder.baselines.tokens import PAD
from corpus_builder.progress import Progress

CHECKPOINT_FILE = "checkpoint.safetensors"
CHECKPOINT_SECONDS = 300


def fit(
    folder: Path,
    settings: BaselineSettings,
    train: Sequence[Sample],
    dev: Sequence[Sample],
    cache: FeatureCache | None,
    device: torch.device,
    progress: Progress,
) -> Schedule:
    """Start, resume or merely report the run in this folder. The caller's own random numbers are undisturbed."""
    with exclusive(folder), torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        return _Trainer(folder, settings, train, dev, cache, device).run(progress)


class _Trainer:
    """The main phase, then the coverage phase if the settings have one. Each keeps its best model on dev."""

    def __init__(
        self,
        folder: Path,
        settings: BaselineSettings,
        train: Sequence[Sample],
        dev: Sequence[Sample],
        cache: FeatureCache | None,
        device: torch.device,
    ) -> None:
        self._folder, self._settings, self._cache, self._device = folder, settings, cache, device
        self._train, self._dev = train, dev
        self._identity = {
            **settings.model_dump(),
            "corpus": digest(train, dev),
            "features": cache.extractor.weights_sha256 if cache else None,
        }
        torch.manual_seed(settings.seed)
        self._writer = HeadlineWriter.untrained(settings, train, cache)
        self._model = self._writer.model.to(device)
        self._schedule = Schedule(settings.learning_rate)
        self._optimiser = self._new_optimiser()
        self._saved_at = time.monotonic()

    def run(self, progress: Progress) -> Schedule:
        if (self._folder / CHECKPOINT_FILE).exists():
            self._resume()
            if not self._schedule.finished:
                done = count(self._schedule.batches, "batch", "batches")
                progress.note(f"Resuming the {self._schedule.phase} phase after {done}.")
        elif (self._folder / MODEL_FILE).exists():
            raise InputError("there is a model here already", file=self._folder, fix="Choose another --output folder.")
        else:
            self._save()
        while not self._schedule.finished:
            self._run_phase(progress)
        return self._schedule

    def _new_optimiser(self) -> torch.optim.Adam:
        if self._schedule.phase == "coverage":
            self._model.train_coverage()
        return torch.optim.Adam(self._model.parameters(), fused=True)

    def _run_phase(self, progress: Progress) -> None:
        settings, schedule = self._settings, self._schedule
        main = schedule.phase == "main"
        lengths = [len(sample.sentence) for sample in self._train]
        per_epoch = math.ceil(len(lengths) / settings.batch_size)
        epochs = settings.epochs if main else settings.coverage_epochs
        progress.start(f"Training, {schedule.phase} phase", epochs * per_epoch)
        progress.advance(schedule.batches)
        for epoch in range(schedule.batches // per_epoch, epochs):
            batches = epoch_batches(lengths, settings.batch_size, [settings.seed, main, epoch])
            for batch in batches[schedule.batches % per_epoch :]:
                self._learn([self._train[index] for index in batch])
                last = schedule.batches == epochs * per_epoch
                if last or schedule.batches % settings.validate_every == 0:
                    self._validate(progress)
                    if last or schedule.since_best >= settings.patience:
                        self._end_phase()
                        return
                    self._save()
                elif time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
                    self._save()
                progress.advance()

    def _learn(self, samples: Sequence[Sample]) -> None:
        schedule = self._schedule
        self._model.train()
        target = self._writer.targets(samples)
        word_loss, coverage_loss = self._model(self._writer.inputs(samples, self._cache), target)
        loss = word_loss + coverage_loss if schedule.phase == "coverage" else word_loss  # equations 29 and 30
        if not loss.isfinite():
            fix = "Train into another folder with a lower rate, such as --set learning_rate=1e-4."
            raise InputError("training has diverged: the loss is no longer a number", file=self._folder, fix=fix)
        words = int((target != PAD).sum())
        self._optimiser.zero_grad()
        (loss / words).backward()
        torch.nn.utils.clip_grad_norm_(self._model.parameters(), self._settings.max_gradient_norm)
        self._optimiser.param_groups[0]["lr"] = schedule.learning_rate
        self._optimiser.step()
        schedule.batches += 1
        schedule.loss += loss.item()
        schedule.words += words

    def _validate(self, progress: Progress) -> None:
        predicted = self._writer.predict(self._dev, self._cache, self._settings.dev_beam)
        references = [sample.headline for sample in self._dev]
        scores = rouge([prediction.text for prediction in predicted], references, self._settings.language or "en")
        result = self._schedule.record(scores.mean(0).tolist())
        best = self._schedule.since_best == 0
        if best:
            self._writer.save(self._folder / MODEL_FILE)
        progress.note(
            f"batch {result.batches:,}: loss {result.loss:.3f}, rate {result.learning_rate:.2g}, "
            f"dev ROUGE {result.rouge1:.2f} / {result.rouge2:.2f} / {result.rougeL:.2f}{' (best)' if best else ''}"
        )

    def _end_phase(self) -> None:
        schedule = self._schedule
        if schedule.phase == "main" and self._settings.coverage != "none":
            with reading(self._folder / MODEL_FILE) as (weights, _):
                self._model.load_state_dict(weights)
            schedule.phase, schedule.batches = "coverage", 0
            schedule.learning_rate = self._settings.coverage_learning_rate
            self._optimiser = self._new_optimiser()
        else:
            schedule.finished = True
        self._save()

    def _save(self) -> None:
        """Write the checkpoint. That of a finished run keeps no tensors, which are three times the model's size."""
        now = time.monotonic()
        self._schedule.seconds += now - self._saved_at
        self._saved_at = now
        tensors = {}
        if not self._schedule.finished:
            tensors = {f"model/{name}": weight for name, weight in self._model.state_dict().items()}
            for index, moments in self._optimiser.state_dict()["state"].items():
                tensors.update({f"adam/{index}/{name}": moment for name, moment in moments.items()})
            tensors[f"random/{self._device.type}"] = random_state(self._device)
        facts = {"identity": self._identity, "schedule": asdict(self._schedule)}
        save_tensors(self._folder / CHECKPOINT_FILE, tensors, facts)

    def _resume(self) -> None:
        with reading(self._folder / CHECKPOINT_FILE) as (tensors, facts):
            self._check_same_run({"system": System.MMSS, **facts["identity"]})
            history = [Validation(**validation) for validation in facts["schedule"].pop("history")]
            self._schedule = Schedule(**facts["schedule"], history=history)
            if self._schedule.finished:
                return
            self._model.load_state_dict({name: tensors[f"model/{name}"] for name in self._model.state_dict()})
            self._optimiser = self._new_optimiser()
            adam = self._optimiser.state_dict()
            for name, moment in tensors.items():
                if name.startswith("adam/"):
                    _, index, key = name.split("/")
                    adam["state"].setdefault(int(index), {})[key] = moment
            self._optimiser.load_state_dict(adam)
            if (state := tensors.get(f"random/{self._device.type}")) is not None:
                restore_random_state(self._device, state)

    def _check_same_run(self, earlier: dict[str, Any]) -> None:
        for name, value in self._identity.items():
            if earlier.get(name, value) != value:
                change = {"corpus": "another corpus", "features": "other image features"}.get(name)
                raise InputError(
                    f"this run began with {change or f'{name}={earlier[name]}, not {value}'}",
                    file=self._folder,
                    fix="Repeat the first command to resume it, or choose another --output folder.",
                )
