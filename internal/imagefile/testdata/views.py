"""Writes the MPO files, the turned images and the TIFF file with a preview in this folder with Pillow.

    cd internal/imagefile/testdata && python views.py
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

dark, light = (Image.new("L", (16, 8), value) for value in (40, 200))
dark.save("album.mpo", save_all=True, append_images=[light])

# Pillow gives its pictures the types "primary" and "undefined". A stereo camera gives both the type "disparity".
album = bytearray(Path("album.mpo").read_bytes())
entries = album.index(b"MPF\0") + 4 + 50
for entry in entries, entries + 16:
    album[entry : entry + 3] = (0x020002).to_bytes(3, "little")
Path("stereo.mpo").write_bytes(album)

# Each file is shown as the rows 1 2 3 and 4 5 6.
upright = np.arange(1, 7, dtype=np.uint8).reshape(2, 3)
for orientation in range(2, 9):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = f"orientation{orientation}.png"
    for stored in (np.rot90(image, quarters) for image in (upright, upright.T) for quarters in range(4)):
        Image.fromarray(stored).save(path, exif=exif)
        if np.array_equal(ImageOps.exif_transpose(Image.open(path)), upright):
            break

dark.save("preview.tif", save_all=True, append_images=[dark.reduce(2)])
