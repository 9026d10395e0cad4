"""Has a model propose guards for labelled lessons, and lists their hits to be read."""
