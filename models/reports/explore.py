"""The report of `elucut explore`, and the dendrogram that the training report shares."""

from enum import StrEnum

import numpy as np

from models.errors import listed
from models.explore.clustering import Dissimilarity, Tree
from models.explore.exploration import Exploration
from models.explore.pca import Components
from models.reports import charts
from models.reports.charts import Figure
from models.reports.document import render
from models.reports.labels import shortened
from models.spectrum import Floats

MOST_DRAWN = charts.MOST_NAMES  # leaves, or rows of the matrix
MOST_LABELLED = charts.MOST_LARGE_NAMES
MOST_TABULATED = 12
ROW_HEIGHT = 24  # of the heat map, in pixels: a line of type, and its share of the margins
MEASURES = {
    Dissimilarity.EUCLIDEAN: "Euclidean distance",
    Dissimilarity.CORRELATION: "1 − |r|",
    Dissimilarity.GIVEN: "Given dissimilarity",
}


class Scale(StrEnum):
    DISTANCE = "distance"
    SIMILARITY = "similarity"


def explore_report(found: Exploration, source: str, scale: Scale = Scale.DISTANCE) -> str:
    tree, components = found.tree, found.components
    everyone = np.arange(len(tree.names))
    return render(
        "explore.html",
        found=found,
        source=source,
        measure=MEASURES[found.dissimilarity],
        groups=group_rows(found, len(tree.names)),
        dendrogram=dendrogram(tree, MEASURES[found.dissimilarity], len(found.groups), scale),
        heat_map=_heat_map(tree),
        matrix=tree.between(everyone, everyone).tolist() if len(everyone) <= MOST_TABULATED else None,
        merges=tree.merge_rows()[-MOST_LABELLED:],
        most_drawn=MOST_DRAWN,
        pca=components and (_scree(components), _scores(found, components), _loadings(found, components)),
    )


def group_rows(found: Exploration, most: int = 12) -> list[tuple[int, int, str, str]]:
    """Number, size, representative and members, of which at `most` so many are named."""
    names = found.tree.names
    return [
        (number, len(group.members), names[group.representative], listed([names[row] for row in group.members], most))
        for number, group in enumerate(found.groups, start=1)
    ]


def dendrogram(tree: Tree, measure: str = "1 − |r|", groups: int = 1, scale: Scale = Scale.DISTANCE) -> Figure:
    """Coloured by group under the cut. In a large tree, each leaf is a whole cluster."""

    def scaled(heights: Floats) -> Floats:
        return tree.similarity(heights) if scale == Scale.SIMILARITY else heights

    count, pairs = len(tree.names), tree.pairs
    first_drawn = max(count - MOST_DRAWN, 0)
    sizes = [1] * count + tree.merges[:, 3].astype(int).tolist()
    example = list(range(count))  # an object under each node
    for first, _ in pairs:
        example.append(example[first])
    order, labels = np.argsort(tree.leaves()), tree.labels(groups)
    leaves = [node for pair in pairs[first_drawn:] for node in pair if node < count + first_drawn]
    leaves.sort(key=lambda node: order[example[node]])

    tips = {node: (float(place), 0.0) for place, node in enumerate(leaves)}
    branches: dict[str, list[tuple[float, float]]] = {}
    for merge in range(first_drawn, count - 1):
        (left, right), height = (tips[node] for node in pairs[merge]), tree.heights[merge]
        tips[count + merge] = (left[0] + right[0]) / 2, height
        colour = charts.group_style(labels[example[count + merge]])["colour"] if merge < count - groups else charts.GREY
        branches.setdefault(colour, []).extend([left, (left[0], height), (right[0], height), right, (np.nan, np.nan)])

    corners = {colour: np.array(points).T for colour, points in branches.items()}
    around_cut = np.r_[0, tree.heights][count - groups : count - groups + 2]
    names = [tree.names[example[node]] + f" +{sizes[node] - 1}" * (sizes[node] > 1) for node in leaves]
    return charts.figure(
        [charts.line(x, scaled(y), colour=colour, width=1.6, hoverinfo="y") for colour, (x, y) in corners.items()],
        y="Similarity, 100 (1 − d/dmax)" if scale == Scale.SIMILARITY else measure,
        height=380,
        xaxis=charts.named_axis(names),
        yaxis={"autorange": "reversed" if scale == Scale.SIMILARITY else True},
        shapes=[charts.rule(float(scaled(around_cut).mean()))] if groups > 1 else [],
    )


def _heat_map(tree: Tree) -> Figure:
    leaves = tree.leaves()
    shown = leaves[np.linspace(0, len(leaves) - 1, min(len(leaves), MOST_DRAWN)).round().astype(int)]
    ticks = charts.named_axis([tree.names[row] for row in shown]) | {"showticklabels": len(shown) <= MOST_LABELLED}
    colours = [[0, charts.BLUE], [1, "#f4f8fb"]]
    key = {"thickness": 12} | charts.PLAIN_NUMBERS
    trace = {"type": "heatmap", "z": tree.between(shown, shown), "colorscale": colours, "colorbar": key}
    height = 440 if len(shown) > MOST_LABELLED else max(440, ROW_HEIGHT * len(shown))
    return charts.figure([trace], height=height, xaxis=ticks, yaxis=ticks | {"autorange": "reversed"})


def _scree(components: Components) -> Figure:
    share = 100 * components.shares
    traces = [
        charts.bars(components.names, share, "Each"),
        charts.line(components.names, share.cumsum(), "Cumulative", charts.ORANGE, mode="lines+markers"),
    ]
    return charts.figure(traces, y="Variance (%)")


def _scores(found: Exploration, components: Components) -> Figure:
    names = found.tree.names
    titles = [f"{name} ({share:.1%})" for name, share in zip(components.names, components.shares, strict=True)]
    scores = np.pad(components.scores, ((0, 0), (0, 1)))  # with a single component, the objects lie on a line
    look = {"mode": "markers+text" if len(names) <= MOST_LABELLED else "markers", "textposition": "top center"}
    traces = []
    for number, group in enumerate(found.groups):
        rows = list(group.members)
        title = f"Group {number + 1}" if len(found.groups) <= MOST_TABULATED else ""
        trace = charts.points(scores[rows, 0], scores[rows, 1], title, **charts.group_style(number), cliponaxis=False)
        members = [names[row] for row in rows]
        traces.append(trace | look | {"text": list(map(shortened, members)), "hovertext": members})
    return charts.figure(traces, x=titles[0], y="".join(titles[1:2]), height=420)


def _loadings(found: Exploration, components: Components) -> Figure:
    axis, variables = found.objects.axis, found.objects.variables
    shown = list(zip(components.loadings.T[:3], components.names, charts.COLOURS, strict=False))
    places = np.arange(len(variables))
    if len(variables) <= MOST_LABELLED:
        traces = [charts.bars(places, *loading) for loading in shown]
        return charts.figure(traces, y="Loading", xaxis=charts.named_axis(variables))
    traces = [charts.line(places + 1 if axis is None else axis, *loading, width=1.4) for loading in shown]
    return charts.figure(traces, x="Variable number" if axis is None else charts.axis_title(axis), y="Loading")
