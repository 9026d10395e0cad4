"""Has a model propose guards for labelled lessons, and measures their reach and their price."""
