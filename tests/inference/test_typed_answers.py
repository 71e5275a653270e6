"""Columns as people and programs fill them in: spellings, tick boxes and long keys."""

import numpy as np
import pytest

import graphdist as gd


def test_a_word_in_several_spellings_is_one_level_in_memory_and_in_a_file(tmp_path):
    answers = ["yes", "Yes", "no", "YES ", "No", "yes", "no"]
    (tmp_path / "t.csv").write_text("\n".join(["answer", *answers]))
    for table in ({"answer": answers}, gd.read_table(tmp_path / "t.csv")):
        assert gd.infer_domain(table)["answer"].levels == ("no", "yes")
        assert gd.cdist(table)[0].tolist() == [0, 0, 1, 0, 1, 0, 1]


@pytest.mark.parametrize(
    "labels", [["a", "A"], ["AA", "Aa", "aa"], ["AABB", "AaBb", "Aabb", "aabb"], ["mg", "Mg"]]
)
def test_codes_that_differ_in_case_stay_apart(labels):
    assert gd.pdist({"code": labels}).all()


def test_a_box_left_unticked_is_not_unknown():
    assert gd.pdist({"owns_a_dog": [1, None, 1]}).tolist() == [1, 0, 1]


def test_long_seeds_do_not_refuse_the_table():
    seeds = np.random.default_rng(0).integers(2**63, size=30).tolist()
    with pytest.warns(gd.InferenceWarning, match="seed"):
        assert gd.infer_domain({"seed": seeds, "x": [0.5, 1.5] * 15}).names == ("x",)
