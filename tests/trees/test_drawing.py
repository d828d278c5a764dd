from itertools import combinations
from xml.etree import ElementTree

from annotation.trees import draw_tree, read_trees
from tests.trees.samples import OWL, changed, tree


def texts(svg, marked=False):
    elements = ElementTree.fromstring(svg).iterfind("{*}text")
    return [element.text for element in elements if not marked or element.get("class") == "differs"]


def test_only_differences_are_marked():
    other = changed(changed(OWL, 1, head=3), 4, lemma="mouse", feats="Number=Plur")
    assert texts(draw_tree(OWL), marked=True) == []
    assert texts(draw_tree(OWL, other), marked=True) == ["det", "mice", "no Number"]
    assert draw_tree(OWL, other).count("stroke-dasharray") == 1


def test_words_that_the_other_tree_lacks_are_marked():
    assert "can't" in texts(draw_tree(tree("I/2/nsubj can't/0/root"), tree("I/2/nsubj ca/0/root n't/2/advmod")), True)


def test_words_stay_text():
    assert "<script>&\ufffd" in texts(draw_tree(changed(OWL, 1, form="<script>&\x07")))


def test_no_texts_overlap_in_real_trees(data, browser):
    trees = sorted(read_trees(data / "ud_polish_pdb" / "cdscorpus_r2.18.conllu.gz"), key=lambda tree: -len(tree.words))
    page = browser.new_page()
    for real in trees[::40]:
        page.set_content(draw_tree(real, changed(real, 1, deprel="dep", feats="_")))
        boxes = page.eval_on_selector_all(
            "text", "all => all.map(text => text.getBBox()).map(b => [b.x, b.y, b.x + b.width, b.y + b.height])"
        )
        assert len(boxes) > 4 * len(real.words)
        for a, b in combinations(boxes, 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1], real.text
