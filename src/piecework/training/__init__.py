"""Fit a vocabulary to your own text: train a new one, extend one, or prune one."""

from piecework.training.embeddings import adapt_embeddings
from piecework.training.extending import extend
from piecework.training.pruning import prune
from piecework.training.result import Result
from piecework.training.training import train, train_new_from_iterator

__all__ = ["Result", "adapt_embeddings", "extend", "prune", "train", "train_new_from_iterator"]
