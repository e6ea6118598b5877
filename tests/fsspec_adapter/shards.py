"""A dataset that spawned workers can import."""

import torch

import tests.support.loopback  # noqa: F401


class Shards(torch.utils.data.Dataset):
    def __init__(self, entries):
        self.entries = entries

    def __len__(self):
        return len(self.entries)

    def __getitem__(self, index):
        with self.entries[index].open("rb") as file:
            return torch.load(file)
