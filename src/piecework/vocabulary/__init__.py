"""Fit a vocabulary to your own text: train a new one, extend one, or prune one."""

from piecework.vocabulary.embeddings import adapt_embeddings
from piecework.vocabulary.extending import extend
from piecework.vocabulary.pruning import prune
from piecework.vocabulary.result import Result
from piecework.vocabulary.training import train, train_new_from_iterator

__all__ = ["Result", "adapt_embeddings", "extend", "prune", "train", "train_new_from_iterator"]
