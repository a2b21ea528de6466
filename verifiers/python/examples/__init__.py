"""Runnable receivers. Start each from the folder above, as its first lines say."""
