"""Degradations, photometric preprocessing, descriptors and augmentation."""
