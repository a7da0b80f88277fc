"""Seeded pictures of red and blue blocks, with their marks as labelling tools write them."""

import json
from xml.sax.saxutils import escape

import numpy as np
from PIL import Image

NAMES = "blue", "red & round"
COLOURS = (40, 60, 220), (220, 50, 40)
HEIGHT, WIDTH = 48, 64


def scenes(count, seed=0):
    """(pixels, mask, boxes) for each picture. A box is (class, left, top, right, bottom). The
    first picture has no object."""
    random, found = np.random.default_rng(seed), []
    for number in range(count):
        pixels, boxes = random.normal(150, 12, (HEIGHT, WIDTH, 3)), []
        mask = np.zeros((HEIGHT, WIDTH), np.uint8)
        for half in (0, WIDTH // 2) if number else ():
            kind, width, height = random.integers([0, 12, 12], [2, 24, 24]).tolist()
            left, top = random.integers([half, 0], [half + 32 - width, HEIGHT - height]).tolist()
            place = np.s_[top : top + height, left : left + width]
            pixels[place], mask[place] = pixels[place] - 150 + COLOURS[kind], kind + 1
            boxes.append((kind, left, top, left + width, top + height))
        found.append((pixels.clip(0, 255).astype(np.uint8), mask, boxes))
    return found


def _saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    else:
        content.save(path)


def _pictures(folder, found):
    for number, (pixels, *_) in enumerate(found):
        _saved(folder / f"{number:03}.png", Image.fromarray(pixels))


def write_voc(folder, found, pictures="JPEGImages", marks="Annotations"):
    _pictures(folder / pictures, found)
    for number, (*_, boxes) in enumerate(found):
        objects = "".join(
            f"<object><name>{escape(NAMES[kind])}</name><bndbox><xmin>{left}</xmin><ymin>{top}</ymin>"
            f"<xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>"
            for kind, left, top, right, bottom in boxes
        )
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
        _saved(folder / marks / f"{number:03}.xml", f"<annotation>{size}{objects}</annotation>")
    return folder


def write_yolo(folder, found, pictures="images", marks="labels", names="data.yaml"):
    """A picture with no object has no file."""
    _pictures(folder / pictures, found)
    listed = f"names:\n  0: {NAMES[0]}\n  1: {NAMES[1]}\n" if "yaml" in names else "\n".join(NAMES)
    _saved(folder / names, listed)
    for number, (*_, boxes) in enumerate(found):
        lines = [
            f"{kind} {(left + right) / 2 / WIDTH} {(top + bottom) / 2 / HEIGHT} "
            f"{(right - left) / WIDTH} {(bottom - top) / HEIGHT}\n"
            for kind, left, top, right, bottom in boxes
        ]
        if lines:
            _saved(folder / marks / f"{number:03}.txt", "".join(lines))
    return folder


def write_coco(folder, found, pictures="images", marks="annotations/instances.json"):
    """Each object's top left corner is a keypoint."""
    _pictures(folder / pictures, found)
    images = [
        {
            "id": number + 7,
            "file_name": f"C:\\mine\\{number:03}.png",
            "width": WIDTH,
            "height": HEIGHT,
        }
        for number in range(len(found))
    ]
    annotations = [
        {"image_id": number + 7, "category_id": kind + 1, "keypoints": [left, top, 2]}
        | {"bbox": [left, top, right - left, bottom - top]}
        for number, (*_, boxes) in enumerate(found)
        for kind, left, top, right, bottom in boxes
    ]
    categories = [
        {"id": i, "name": x, "keypoints": ["corner"]} for i, x in enumerate(["all", *NAMES])
    ]
    content = {"images": images, "annotations": annotations, "categories": categories}
    _saved(folder / marks, json.dumps(content))
    return folder


def write_masks(folder, found, convert=Image.fromarray, marks="masks/{:03}.png"):
    _pictures(folder / "images", found)
    for number, (_, mask, _) in enumerate(found):
        _saved(folder / marks.format(number), convert(mask))
    return folder
