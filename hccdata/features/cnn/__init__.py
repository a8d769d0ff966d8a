"""Embeddings from a frozen, pretrained network."""
