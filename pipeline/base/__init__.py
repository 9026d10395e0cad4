"""Helpers that every stage uses: ids, text, masking and durable writes."""
