"""Datasets, label corruption, downloads and word vectors."""
