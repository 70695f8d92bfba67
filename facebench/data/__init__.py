"""Face sets, from a path to checked `Faces`. Each of `sources` takes two steps:

1. `folder`, `lists` or `matrix` makes an `Inventory`: the images' labels, metadata and places.
2. `loading` decodes the images, and `preparation` settles their scale and geometry.
"""
