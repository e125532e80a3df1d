"""Turns one call of a module into a graph.

The module runs once on real tensors, while a dispatch mode records its ATen ops. That is the level
at which torch.export records too. But this takes milliseconds where export takes seconds, so the
graph itself can be the key of the disk cache, and an entry cannot be stale.
"""
