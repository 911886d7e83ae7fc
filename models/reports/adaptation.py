"""The report on a model that was adapted to another spectrometer."""

import numpy as np

from models.inference.predict import read_table
from models.reports import charts
from models.reports.document import render
from models.reports.elution import elution_chart
from models.training.adapt import Adaptation


def adaptation_report(adaptation: Adaptation) -> str:
    model, results, scans = adaptation.model, adaptation.results, adaptation.scans
    product, (measured, before, left_out) = (
        model.targets[0],
        (values[:, 0] for values in (adaptation.measured, adaptation.before, adaptation.left_out)),
    )
    names, ends = [results.row_name(row) for row in range(len(results))], np.array(product.calibrated_range)
    traces = [
        charts.line(ends, ends, colour=charts.GREY, width=1),
        charts.points(measured, before, "Old model", charts.ORANGE, symbol="circle-open", hovertext=names),
        charts.points(measured, left_out, "Adapted, left out", hovertext=names),
    ]
    agreement = charts.figure(
        traces, x=charts.with_unit("HPLC", product.unit), y=charts.with_unit("Predicted", product.unit)
    )
    curves, own = {}, results.batch_rows()
    for name, rows in scans.batch_rows().items():
        if scans.time_min is not None and np.isfinite(scans.time_min[rows]).all():
            hplc = [(*results.span_min(row), measured[row]) for row in own.get(name, ())]
            y = charts.with_unit(product.name, product.unit)
            curves[name] = elution_chart(scans.time_min[rows], read_table(model, scans.take(rows)), y=y, hplc=hplc)
    rows_shown = zip(names, measured.tolist(), before.tolist(), left_out.tolist(), strict=True)
    return render("adaptation.html", adaptation=adaptation, agreement=agreement, curves=curves, rows=list(rows_shown))
