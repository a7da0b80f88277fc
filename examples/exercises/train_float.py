"""An ordinary float network for windows of a six-axis sensor. Nothing here knows of edgeq."""

import csv
import itertools
from pathlib import Path

import numpy as np
import torch
from torch import nn

WINDOW, HOP = 128, 16
STD = np.float32([1000, 1000, 1000, 2000, 2000, 2000])
"""The network takes counts / STD, as edgeq.toml says too."""


def windows(log: Path) -> tuple[torch.Tensor, torch.Tensor]:
    """The log's windows and their labels. Classes are numbered in the order of their names."""
    with log.open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    names, samples, labels = sorted({row[-1] for row in rows}), [], []
    for (_, name), run in itertools.groupby(rows, key=lambda row: row[-2:]):
        values = torch.from_numpy(np.float32([row[1:7] for row in run]) / STD)
        samples.append(values.unfold(0, WINDOW, HOP))
        labels += [names.index(name)] * len(samples[-1])
    return torch.cat(samples), torch.tensor(labels)


def network(classes: int) -> nn.Sequential:
    layers = []
    for inputs, outputs in itertools.pairwise([6, 32, 64, 64, 64]):
        if layers:
            layers.append(nn.MaxPool1d(2))
        layers += [nn.Conv1d(inputs, outputs, 5, padding=2), nn.BatchNorm1d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(64, classes))


def train(log: Path, output: Path, epochs: int) -> None:
    torch.manual_seed(0)
    samples, labels = windows(log)
    model = network(int(labels.max()) + 1)
    batches = [part for _ in range(epochs) for part in torch.randperm(len(samples)).split(64)]
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=len(batches))
    for batch in batches:
        # People move with more or less force, and wear the watch a little turned.
        varied = samples[batch] * (1 + 0.15 * torch.randn(len(batch), 6, 1))
        varied += 0.1 * torch.randn(len(batch), 6, 1)
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(varied), labels[batch], label_smoothing=0.1).backward()
        optimizer.step()
        schedule.step()
    torch.onnx.export(model.eval(), (samples[:1],), output, dynamo=False)
