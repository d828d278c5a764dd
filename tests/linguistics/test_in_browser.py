import pytest

from annotation.trees import parse_tree
from corpus_builder.campaign.votes import votes
from tests.support.commands import cli
from tests.support.labelling import open_stream
from tests.support.studio import links_in
from tests.support.treebank import SENTENCES, UD_TREES

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("studio")]


def test_trees_are_verified_and_corrected_on_the_real_server(studio, browser, parsed):
    server = "-w", parsed.root, "--url", studio.url
    links = links_in(cli("export-labelstudio", *server, "--task", "tree", "--annotators", "ann1,ann2").out)
    with open_stream(browser, studio.account("ann1"), links["ann1"]) as stream:
        while stream.data:
            drawing, box = stream.page.locator(".drawing svg"), stream.page.locator("textarea[name=tree]")
            assert drawing.bounding_box()["height"] > 100
            assert drawing.locator(".differs").count() == (stream.data["sentence"] == SENTENCES[0])
            if stream.data["sentence"] == SENTENCES[1]:
                box.fill(box.input_value().replace("sałata", "sałatka"))
                box.press_sequentially("\n# 1")  # typed here, the tick box's key is only a digit
                box.blur()
            stream.submit("1")
    cli("import-labelstudio", *server)
    trees = {tree.text: tree for tree in (parse_tree(vote.answer) for vote in votes(parsed, "tree"))}
    assert sorted(trees) == sorted(SENTENCES)
    assert trees[SENTENCES[1]].words[3].lemma == "sałatka"
    assert [word[:7] for word in trees[SENTENCES[2]].words] == [word[:7] for word in UD_TREES[2].words]
