"""Writes small photos, and beside each a PNG of what Pillow shows for it. Run it here: python generate.py"""

import numpy as np
from PIL import Image, ImageOps

if __name__ == "__main__":
    y, x = np.mgrid[:12, :20]
    photo = Image.fromarray(np.stack([12 * x, 20 * y, 250 - 5 * x - 9 * y, 255 - 10 * x], -1).astype(np.uint8))
    opaque, exif = photo.convert("RGB"), Image.Exif()
    for orientation in range(1, 9):
        exif[0x0112] = orientation
        opaque.save(f"turn{orientation}.jpg", exif=exif, optimize=True)
    opaque.save("lossy.webp", exif=exif)
    photo.save("clear.webp", exact=True)
    photo.save("lossless.webp", lossless=True)
    for name in [f"turn{n}.jpg" for n in range(1, 9)] + ["lossy.webp", "clear.webp", "lossless.webp"]:
        ImageOps.exif_transpose(Image.open(name)).save(name + ".png", optimize=True)
    noise = np.random.default_rng(1).integers(0, 60, (21, 37, 3))
    rough = Image.fromarray((np.asarray(opaque.resize((37, 21))) * 0.75 + noise).astype(np.uint8))
    for sampling in ["420", "422"]:
        subsampling = ":".join(sampling)
        rough.save(f"sequential{sampling}.jpg", subsampling=subsampling, optimize=True)
        rough.save(f"restarts{sampling}.jpg", subsampling=subsampling, progressive=True, restart_marker_blocks=2)
