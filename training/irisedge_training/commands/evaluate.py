from pathlib import Path

from irisedge.cli.console import AsJson, print_stderr
from irisedge_training.commands import options

END_TO_END = "end to end: the exported model, with the agent's localizer and quality limits"
TRAINING_SET_WARNING = (
    "These are the images that the model was fitted on, so the figures say nothing about other people."
)


def evaluate(
    model: options.Model,
    manifest: options.Manifest,
    report: options.Report = None,
    by: options.By = None,
    show_images: options.ShowImages = False,
    sex_labels: options.SexLabels = None,
    jobs: options.Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Score a model file on labelled images, exactly as a kiosk would run it."""
    from irisedge.model.predictor import Predictor, model_bytes
    from irisedge_training.commands.output import by_columns, show
    from irisedge_training.evaluation import end_to_end
    from irisedge_training.evaluation.breakdown import columns_to_show
    from irisedge_training.evaluation.figures import figures_of
    from irisedge_training.parallel import thread_pool

    options.check_outputs([report], [manifest, Path(model)])
    predictor = Predictor.load(model)
    labels = options.read_labels([manifest], sex_labels)
    columns = columns_to_show(labels, by or ())

    with thread_pool(jobs, show_progress=True):
        result = end_to_end.evaluate(predictor, labels)
        options.print_errors(result.errors)
        method = f"{END_TO_END}. {TRAINING_SET_WARNING}" if result.trained_on_these else END_TO_END
        figures = figures_of(result.located, labels, method)
        if report:
            from irisedge_training.report.reports import write_evaluation_report

            write_evaluation_report(report, model_bytes(model), result, figures, labels, columns, show_images)

    facts = {
        "model": model,
        "id": predictor.id,
        "trained_on_these": result.trained_on_these,
        "undetermined": result.reasons,
    }
    others = {title: figures_of(outcomes, labels, title) for title, outcomes in result.compared.items()}
    show(figures, facts, others | by_columns(result.located, labels, columns if by else ()), as_json)
    if result.trained_on_these:
        print_stderr(TRAINING_SET_WARNING)
    options.exit_if_errors(result.errors)
