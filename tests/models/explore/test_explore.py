import csv
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.cluster.hierarchy import cut_tree, leaves_list, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA

from drivers.files import read_spectra
from drivers.sources.simulator.batches import AXIS_NM, simulate_batch
from models.errors import InputError
from models.explore.clustering import Dissimilarity, Linkage, dissimilarities, grow_tree
from models.explore.exploration import MOST_OBJECTS, explore
from models.explore.objects import Objects
from models.explore.pca import WHOLE_UP_TO, principal_components
from models.reports.explore import MOST_DRAWN, Scale, dendrogram, explore_report
from models.spectrum import SpectraTable
from models.training.odd_batch import cluster_batches

# A construction: Massart prints only four of these and the merges. The others are chosen to fit the merges.
MASSART = """\
,CS3,CS6,CS7,CS9,CS10
CS3,0,,,,
CS6,581,0,,,
CS7,570,330,0,,
CS9,588,350,149,0,
CS10,673,84,340,364,0
"""


def objects(values):
    rows, columns = np.shape(values)
    return Objects(tuple(f"r{row}" for row in range(rows)), tuple(f"c{n}" for n in range(columns)), np.array(values))


@pytest.fixture
def results(elucut, tmp_path):
    """Explore a table, given as a path or as text, and read the CSV files back as columns."""

    def run(table, *words):
        if isinstance(table, str):
            (tmp_path / "table.csv").write_text(table)
            table = tmp_path / "table.csv"
        elucut("explore", table, "--csv", tmp_path / "out", *words)
        files = {path.stem: csv.reader(path.read_text().splitlines()) for path in (tmp_path / "out").iterdir()}
        return {name: {head: cells for head, *cells in zip(*rows, strict=True)} for name, rows in files.items()}

    return run


def numbers(cells):
    return [float(cell) for cell in cells]


def test_the_amc_brief(shared, results):
    brief = (shared / "papers/amc-brief-100-multivariate-statistics.txt").read_text()
    table = "\n".join(re.findall(r"^((?:Sample|\d+) \|.*) \|$", brief, re.MULTILINE)).replace(" | ", ",")
    found = results(table, "--linkage", "single")
    assert numbers(found["variance"]["percent"][:2]) == pytest.approx([74.2, 15.3], abs=0.05)
    assert [row for row, group in enumerate(found["groups"]["group"], 1) if group == "1"] == [1, 7, 8, 10, 11, 12]
    assert set(found["groups"]["group"]) == {"1", "2"}


def test_millers_eigenvalues(shared, results):
    found = results(shared / "data/reference/miller_uv.csv")
    assert numbers(found["variance"]["eigenvalue"][:3]) == pytest.approx([210.007, 73.860, 4.625], abs=5e-4)


def test_gasoline_components_match_scikit_learn(shared, results):
    path = shared / "data/gasoline/spectra.csv"
    expected = PCA(10, svd_solver="full").fit_transform(read_spectra([path]).absorbance)
    scores = results(path)["scores"]
    assert pytest.approx(expected, abs=1e-8) == np.array([numbers(scores[f"PC{n + 1}"]) for n in range(10)]).T


@pytest.mark.parametrize(
    "table",
    [
        MASSART,
        MASSART.replace("CS", ""),
        re.sub(r",(?=,|\n)", ",0", MASSART),
        re.sub(r"(?m)^(CS\d+)?,", "", MASSART),
        MASSART.replace("CS3,0,,,,\n", "").replace(",0", ",").replace(",CS10", "").replace(",\n", "\n"),
    ],
    ids=["half", "numbered", "zero-filled", "no row names", "no diagonal"],
)
def test_massarts_merges_and_orthogonal_systems(results, table):
    found = results(table, "--groups", 3)
    assert numbers(found["merges"]["dissimilarity"]) == [84, 149, 346, 603]
    assert float(found["merges"]["similarity"][0]) == pytest.approx(100 * (1 - 84 / 673))
    assert found["groups"]["group"] == ["1", "2", "3", "3", "2"]
    assert found["groups"]["representative"].count("true") == 3


def test_columns_that_mirror_each_other_are_alike_by_correlation(results):
    table = "substance,A,B,C,noise\nw,1,9,5,1\nx,2,8,1,2\ny,4,6,6,3\nz,7,3,2,9\n"
    found = results(table, "--objects", "columns", "--dissimilarity", "correlation", "--ignore", "noise")
    assert found["groups"] == {"object": list("ABC"), "group": list("112"), "representative": ["true", "false", "true"]}
    assert float(found["dissimilarities"]["A"][1]) == pytest.approx(0, abs=1e-12)


def test_batches_are_compared_by_their_means_within_the_range(results):
    table = "batch,sample,200,210,220,230\nA,1,0,1,2,50\nA,2,2,3,2,9\nB,1,4,6,2,7\nC,1,1,2,3,0\n"
    found = results(table, "--objects", "batches", "--range", "200:220")
    assert numbers(found["dissimilarities"]["A"]) == [0, 5, 1]


def test_a_written_matrix_gives_the_same_tree_again(results, tmp_path):
    first = results("name,a,b\nw,1,9\nx,2,8\ny,4,1\nz,7,3\n")
    assert results((tmp_path / "out/dissimilarities.csv").read_text())["groups"] == first["groups"]


@pytest.mark.parametrize(
    ("table", "words", "message"),
    [
        (MASSART.replace("581,0,", "581,0,7"), [], "CS6 and CS7 differs between the two halves"),
        (MASSART.replace("149", ""), [], "CS7 and CS9 is missing"),
        (MASSART, ["-k", 6], "ask for 1 to 5"),
        ("name,a,b\nx,1,2\n", [], "two objects"),
        ("name,a,b\nx,1,2\ny,3,5\n", ["--dissimilarity", "given"], "a row and a column for each"),
        ("name,a,b,c\nx,1,1,1\ny,3,5,4\n", ["--dissimilarity", "correlation"], "x has the same value throughout"),
        ("name,a,b\nx,1,2\ny,3,5\n", ["--objects", "batches"], "names no batches"),
        ("name,a,b\nx,1,2\ny,3,5\n", ["--ignore", "c"], "is called c"),
        ("name,a,b\nx,1,2\ny,3,5\n", ["--csv", "."], "would overwrite"),
    ],
)
def test_bad_input_is_named(elucut, tmp_path, table, words, message):
    (tmp_path / "scores.csv").write_text(table)
    assert message in elucut("explore", "scores.csv", *words, code=2, cwd=tmp_path).stderr
    assert (tmp_path / "scores.csv").read_text() == table


def test_too_many_objects_are_refused():
    with pytest.raises(InputError, match="past the limit"):
        explore(objects(np.zeros((MOST_OBJECTS + 1, 2))))


def test_gaps_are_left_out_by_name():
    found = explore(objects([[1, 2, np.nan], [np.nan, np.inf, 1], [4, 6, 2], [0, 0, 3]]))
    assert found.notes == ["Left out for too few values: r1.", "Left out for gaps: c2."]
    assert found.tree.distances[0] == 5


def test_standardising_undoes_units_and_ignores_constants():
    values = np.random.default_rng(0).normal(size=(9, 3))
    rescaled = np.column_stack([values * [1, 1000, 0.01], np.full(9, 0.1)])
    found = explore(objects(rescaled), standardise=True)
    assert found.tree.distances == pytest.approx(pdist(values, "seuclidean"))
    assert found.components.variances.sum() == pytest.approx(3)


@pytest.mark.parametrize("shape", [(600, 80), (40, 300)])
def test_tall_and_wide_tables_match_direct_computation(shape):
    values = 1000 + np.random.default_rng(1).normal(size=shape)
    values[7] = values[3]
    assert np.allclose(dissimilarities([], values, Dissimilarity.EUCLIDEAN), pdist(values), rtol=1e-9, atol=0)
    correlations = squareform(np.corrcoef(values), checks=False)
    assert np.allclose(dissimilarities([], values, Dissimilarity.CORRELATION), 1 - np.abs(correlations))
    assert np.allclose(principal_components(values).loadings.T, PCA(10, svd_solver="full").fit(values).components_)


@pytest.mark.parametrize("method", Linkage)
def test_groups_match_scipy(method):
    values = np.random.default_rng(2).normal(size=(40, 4))
    labels = explore(objects(values), linkage=method).tree.labels(5)
    assert list(labels) == list(cut_tree(linkage(values, method.value), 5).ravel())


def assert_tree_is_scipys(distances, count, method):
    tree, expected = grow_tree([""] * count, distances, method), linkage(distances, method.value)
    assert np.array_equal(tree.merges[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert tree.heights == pytest.approx(expected[:, 2], rel=1e-12)
    assert np.array_equal(tree.leaves(), leaves_list(expected))


@pytest.mark.parametrize("method", Linkage)
@pytest.mark.parametrize(
    "values",
    [np.random.default_rng(3).normal(size=(500, 6)), 0.9 ** np.arange(100.0)[:, None], np.eye(2)],
    ids=["a cloud", "one chain of neighbours", "two objects"],
)
def test_trees_match_scipy(values, method):
    assert_tree_is_scipys(pdist(values), len(values), method)


@given(
    arrays(float, 66, elements=st.integers(0, 4), fill=st.nothing()),
    st.sampled_from([Linkage.SINGLE, Linkage.AVERAGE, Linkage.COMPLETE]),
)
def test_ties_are_broken_as_scipy_breaks_them(distances, method):
    assert_tree_is_scipys(distances, 12, method)


def test_a_table_too_large_for_all_its_eigenvectors_has_the_same_components():
    values = np.random.default_rng(4).normal(size=(WHOLE_UP_TO + 1, WHOLE_UP_TO + 2))
    assert np.allclose(principal_components(values).loadings.T, PCA(10, svd_solver="full").fit(values).components_)


@given(
    arrays(float, (9, 2), elements=st.integers(0, 2), fill=st.nothing()), st.sampled_from(Linkage), st.integers(1, 9)
)
def test_ties_still_give_as_many_groups_as_asked_each_with_its_medoid(values, method, count):
    values[0] = 3
    found, matrix = explore(objects(values), linkage=method, groups=count), squareform(pdist(values))
    assert len(found.groups) == count
    assert sorted(row for group in found.groups for row in group.members) == list(range(9))
    for group in found.groups:
        totals = matrix[:, group.members].sum(axis=1)
        assert totals[group.representative] == pytest.approx(totals[list(group.members)].min())
    assert found.tree.between(np.arange(9), np.arange(9)) == pytest.approx(matrix)
    assert len(dendrogram(found.tree, groups=count)["layout"]["xaxis"]["ticktext"]) == 9


@pytest.mark.parametrize("method", Linkage)
def test_similarity_runs_from_0_to_100_whatever_the_linkage(method):
    two_clumps = np.random.default_rng(0).normal(size=(40, 2)) + 10 * (np.arange(40) % 2)[:, None]
    tree = explore(objects(two_clumps), linkage=method).tree
    similarities = tree.similarity(tree.heights)
    assert 0 <= similarities[-1] < similarities[0] <= 100
    assert (np.diff(similarities) <= 0).all()


def test_a_deep_tree_is_drawn_with_clusters_as_leaves():
    tree = explore(objects(np.arange(3000.0)[:, None] ** 2), linkage=Linkage.SINGLE).tree
    leaves = dendrogram(tree)["layout"]["xaxis"]["ticktext"]
    assert len(leaves) == MOST_DRAWN
    assert sum(1 + int(leaf.partition(" +")[2] or 0) for leaf in leaves) == 3000


def test_the_report_draws_and_names_stay_text(browser):
    names = ("<img src=x onerror=alert(1)>", "</script>", "c", "d")
    found = explore(Objects(names, ("u", "v"), np.array([[0, 0], [0, 1], [5, 5], [6, 5.0]])))
    page = browser.show(explore_report(found, "<b>table", Scale.SIMILARITY))
    assert page.inner_text("h1") == "<b>table"
    assert page.inner_text(".verdict h2") == "4 objects, cut into 2 groups"
    assert page.locator(".chart.js-plotly-plot").count() == 5
    assert page.locator("tr", has=page.locator("td:text-is('6.403')")).inner_text().split()[:4] == [
        "3",
        "c",
        "7.071",
        "6.403",
    ]
    assert set(page.locator(".chart").first.locator(".xtick text").all_text_contents()) == set(names)


@pytest.mark.parametrize("count", [3, 8])
@pytest.mark.parametrize(
    ("faults", "times", "reason"), [([], 1, ""), (["foreign:0-999"], 1, "another shape"), ([], 0.3, "times as much")]
)
def test_an_odd_batch_is_pointed_out_and_no_other(count, faults, times, reason):
    batches = [simulate_batch(seed).absorbance for seed in range(count)]
    batches[1] = times * simulate_batch(1, faults=faults).absorbance
    names = tuple(f"B{number}" for number, batch in enumerate(batches) for _ in batch)
    found = cluster_batches(SpectraTable(AXIS_NM, np.vstack(batches), batch=names))
    assert found.odd == ("B1" if reason else None)
    assert reason in found.reason
