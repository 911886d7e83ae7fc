"""What a competent chemometrician would do without elucut, shared by the accuracy and speed benchmarks."""

from dataclasses import replace

from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneGroupOut

from drivers.sources.simulator import simulate_batch
from models.rows import stacked


def simulated(seeds, interval_s=300):
    """Several simulated batches as one table."""
    return replace(stacked([simulate_batch(seed, interval_s) for seed in seeds]), sample=None)


def product_window(table):
    """The paper's window, smoothed: knowledge of the product that elucut is not given."""
    return savgol_filter(table.absorbance, 11, 2)[:, (table.axis >= 260) & (table.axis <= 380)]


def tuned_pls(x, y, batches):
    """The rank that predicts left-out batches best, or left-out rows where there are no batches."""
    folds = LeaveOneGroupOut() if batches else KFold(10, shuffle=True, random_state=0)
    ranks = {"n_components": range(1, min(15, len(y) // 2) + 1)}
    search = GridSearchCV(PLSRegression(scale=False), ranks, cv=folds, scoring="neg_mean_squared_error")
    return search.fit(x, y, groups=batches)
