"""Boxes and masks, in the layouts of the labelling tools."""

import json
from functools import partial

import numpy as np
import pytest
from PIL import Image

from edgeq import Data, EdgeqError, EdgeqWarning
from edgeq.data import discover, splits_of
from testkit.marked_pictures import (
    HEIGHT,
    NAMES,
    WIDTH,
    scenes,
    write_coco,
    write_masks,
    write_voc,
    write_yolo,
)

SCENES = scenes(6)
LAYOUTS = {
    "voc": write_voc,
    "labelImg": partial(write_voc, pictures=".", marks="."),
    "yolo": write_yolo,
    "yolo beside": partial(write_yolo, pictures=".", marks=".", names="classes.txt"),
    "cvat yolo": partial(
        write_yolo, pictures="obj_train_data", marks="obj_train_data", names="obj.names"
    ),
    "coco": write_coco,
    "coco beside": partial(write_coco, pictures=".", marks="_annotations.coco.json"),
}


def boxes_of(data, resize=None, sides=(HEIGHT, WIDTH)):
    marks = discover(data, answers="boxes").marks
    assert marks.classes() == NAMES
    return [x[:, :5] * [1, *sides[::-1] * 2] for x in marks.objects(NAMES, sides, resize)]


def check_boxes(found, expected):
    for objects, (*_, boxes) in zip(found, expected, strict=True):
        np.testing.assert_allclose(objects, np.reshape(boxes, (-1, 5)), atol=1e-9)


@pytest.mark.parametrize("write", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_boxes(tmp_path, write):
    check_boxes(boxes_of(write(tmp_path, SCENES)), SCENES)
    assert "1 picture(s) with no object" in discover(tmp_path, answers="boxes").description


@pytest.mark.parametrize(
    ("write", "pictures", "marks"),
    [
        (write_yolo, "images/{}", "labels/{}"),
        (write_yolo, "{}/images", "{}/labels"),
        (write_voc, "{}", "{}"),
        (write_coco, "{}2017", "annotations/instances_{}2017.json"),
        (write_coco, "{}", "{}/_annotations.coco.json"),
    ],
)
def test_parts_are_kept_apart_though_their_files_share_names(tmp_path, write, pictures, marks):
    parts = {"train": SCENES, "val": scenes(4, seed=1)}
    for part, found in parts.items():
        write(tmp_path, found, pictures.format(part), marks.format(part))
    assert splits_of(tmp_path, "boxes") == ("train", "validation")
    check_boxes(boxes_of(Data(tmp_path, split="validation")), parts["val"])
    with pytest.raises(EdgeqError, match="--split"):
        boxes_of(tmp_path)


def test_a_list_of_names_is_a_part_and_a_coco_file_may_be_given_itself(tmp_path):
    (write_voc(tmp_path / "voc", SCENES) / "ImageSets/Main").mkdir(parents=True)
    (tmp_path / "voc/ImageSets/Main/test.txt").write_text("004\r\n001\r\n002\r\n")
    check_boxes(boxes_of(Data(tmp_path / "voc", split="test")), [SCENES[i] for i in (4, 1, 2)])
    check_boxes(boxes_of(write_coco(tmp_path / "c", SCENES) / "annotations/instances.json"), SCENES)


def test_two_formats_are_refused_until_one_is_named(tmp_path):
    write_voc(write_yolo(tmp_path, SCENES), SCENES, "images")
    with pytest.raises(EdgeqError, match=r"as Pascal VOC and as YOLO text.*--labels"):
        boxes_of(tmp_path)
    check_boxes(boxes_of(Data(tmp_path, tmp_path / "labels")), SCENES)


def test_a_crop_moves_the_boxes_and_hides_those_outside(tmp_path):
    scene = *SCENES[1][:2], [(0, 0, 0, 10, 10), (1, 20, 10, 60, 30)]
    (found,) = boxes_of(write_voc(tmp_path, [scene]), "crop", (24, 24))
    np.testing.assert_allclose(found, [[1, 6, 5, 24, 15]])


@pytest.mark.parametrize("write", [write_voc, write_yolo, write_coco])
def test_faults_are_named(tmp_path, write):
    def with_box(name, box):
        return write(tmp_path / name, [*SCENES, (*SCENES[0][:2], [box])])

    with pytest.raises(EdgeqError, match=r"no box within the 64 x 48 pixels of 006\.png"):
        boxes_of(with_box("outside", (0, 70, 5, 90, 20)))
    with pytest.warns(EdgeqWarning, match=r"cut to its edge: in '006\.png'"):
        assert boxes_of(with_box("partly", (0, 50, 5, 90, 20)))[-1][0, 3] == WIDTH
    with pytest.warns(EdgeqWarning, match="no area"):
        assert not len(boxes_of(with_box("flat", (0, 5, 5, 5, 5)))[-1])
    with pytest.raises(EdgeqError, match="has the class 'blue', and the model knows"):
        discover(write(tmp_path / "ok", SCENES), answers="boxes").marks.objects(
            NAMES[1:], (8, 8), None
        )
    next((tmp_path / "ok").rglob("003.png")).unlink()
    with pytest.raises(EdgeqError, match=r"003.*is missing"):
        boxes_of(tmp_path / "ok")


@pytest.mark.parametrize(
    ("write", "name", "text", "message"),
    [
        (write_voc, "Annotations/001.xml", "<annotation><object>", "no Pascal VOC"),
        (
            write_voc,
            "Annotations/001.xml",
            "<annotation><size><width>9</width><height>9</height></size></annotation>",
            "resized or turned",
        ),
        (write_yolo, "labels/001.txt", "2 .5 .5 .1 .1", "Line 1 .*class 2 is unknown"),
        (write_yolo, "labels/001.txt", "\n0 0,5 0,5 0,1 0,1", "Line 2"),
        (write_yolo, "labels/001.txt", "0 30 20 10 10", "no box within"),
        (write_yolo, "data.yaml", "names: {1: a}", "does not list the classes"),
        (
            write_coco,
            "annotations/instances.json",
            json.dumps({"images": [], "annotations": [{}], "categories": []}),
            "image_id",
        ),
    ],
)
def test_a_damaged_annotation_is_named(tmp_path, write, name, text, message):
    (write(tmp_path, SCENES) / name).write_text(text)
    with pytest.raises(EdgeqError, match=message):
        boxes_of(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("write", [write_voc, write_yolo, write_coco])
def test_annotations_as_windows_saves_them(tmp_path, write, encoding):
    for path in write(tmp_path, SCENES).rglob("*.*"):
        if path.suffix != ".png":
            path.write_text(path.read_text(), encoding, newline="\r\n")
    check_boxes(boxes_of(tmp_path), SCENES)


def indexed(mask):
    picture = Image.fromarray(mask)
    picture.putpalette([9, 9, 9, 200, 0, 0, 0, 200, 0])
    return picture


@pytest.mark.parametrize(
    ("convert", "marks"),
    [
        (Image.fromarray, "masks/{:03}.png"),
        (indexed, "SegmentationClass/{:03}.png"),
        (lambda x: Image.fromarray(np.uint8([0, 128, 255])[x]), "images/{:03}_mask.png"),
        (
            lambda x: Image.fromarray(np.uint8([[0, 0, 0], [0, 0, 9], [9, 0, 0]])[x]),
            "labels/{:03}.bmp",
        ),
    ],
)
def test_masks_by_index_grey_or_colour(tmp_path, convert, marks):
    masks = discover(write_masks(tmp_path, SCENES, convert, marks), answers="masks").marks
    found = list(masks.classes(masks.values, (HEIGHT, WIDTH), None))
    np.testing.assert_array_equal(found, [mask for _, mask, _ in SCENES])


def test_255_is_ignored_beside_small_numbers_and_faulty_masks_are_named(tmp_path):
    def outlined(mask):
        return Image.fromarray(np.where(np.eye(HEIGHT, WIDTH), 255, mask).astype(np.uint8))

    masks = discover(write_masks(tmp_path, SCENES, outlined), answers="masks").marks
    assert masks.values == (0, 1, 2)
    with pytest.raises(EdgeqError, match="has the value 2"):
        list(masks.classes((0, 1), (8, 8), None))
    Image.new("L", (5, 5)).save(tmp_path / "masks/002.png")
    with pytest.raises(EdgeqError, match=r"002\.png has 5 x 5 pixels"):
        list(masks.classes((0, 1, 2), (8, 8), None))
    (tmp_path / "masks/002.png").unlink()
    with pytest.raises(EdgeqError, match=r"no mask for 'images/002\.png'"):
        discover(tmp_path, answers="masks")
