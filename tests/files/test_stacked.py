"""Surveys and other files whose tools write several lines of header."""

import csv
import io

import pytest

import graphdist as gd

IMPORT_IDS = ",".join(['"{""ImportId"":""x""}"'] * 6)
QUALTRICS_NAMES = (
    "StartDate,Progress,Duration (in seconds),ResponseId,Q1,Q2\n"
    'Start Date,Progress,Duration (in seconds),Response ID,"Your age,\nin years?",Tea?\n'
)
QUALTRICS_ANSWERS = (
    "2024-03-01 10:00:00,100,61,R_a,20,yes\n"
    "2024-03-02 10:00:00,100,95,R_b,60,no\n"
    "2024-03-03 10:00:00,50,12,R_c,,yes\n"
    "2024-03-04 10:00:00,100,70,R_d,30,yes\n"
)
QUALTRICS = QUALTRICS_NAMES + IMPORT_IDS + "\n" + QUALTRICS_ANSWERS
SURVEY_MONKEY = (
    "Respondent ID,Collector ID,Start Date,Age,Which pets?,\n"
    ",,,Open-Ended Response,Cat,Dog\n"
    "9001,77,03/01/2024 01:00:00 PM,20,Cat,\n"
    "9005,77,03/02/2024 01:00:00 PM,60,Cat,Dog\n"
    "9017,77,03/04/2024 01:00:00 PM,30,,Dog\n"
)
GOOGLE_FORMS = (
    "Timestamp,Your age?,Tea\n4/1/2024 9:10:07,20,yes\n4/2/2024 9:15:00,60,no\n"
    "4/2/2024 9:16:00,30,no\n"
)


@pytest.mark.parametrize(
    ("content", "tool", "answers", "ages"),
    [
        (QUALTRICS, "Qualtrics", ["Q1", "Q2"], [20, 60, 30]),
        (QUALTRICS_NAMES + QUALTRICS_ANSWERS, "Qualtrics", ["Q1", "Q2"], [20, 60, 30]),
        (
            SURVEY_MONKEY,
            "SurveyMonkey",
            ["Age", "Which pets? [Cat]", "Which pets? [Dog]"],
            [20, 60, 30],
        ),
        (GOOGLE_FORMS, "Google Forms", ["Your age?", "Tea"], [20, 60, 30]),
    ],
)
@pytest.mark.parametrize("name", ["survey.csv", "survey.xlsx"])
def test_a_survey_gives_its_answers(read, content, tool, answers, ages, name):
    if name.endswith(".xlsx"):
        content = _as_workbook(content)
    table = read(content, name)
    with pytest.warns(gd.InferenceWarning, match=f"{tool}, so only its answers"):
        domain = gd.infer_domain(table)
    assert list(domain.columns) == answers
    assert table[answers[0]].dropna().tolist() == ages
    assert read(content, name, domain=domain)[answers[0]].dropna().tolist() == ages


def _as_workbook(content):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in csv.reader(io.StringIO(content)):
        book.active.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize("options", [{}, {"ignore": "Q2"}, {"header": 1}])
def test_a_skipped_question_is_unknown(read, options):
    table = read(QUALTRICS, lines=True, **options)
    assert table.index.tolist() == [5, 6, 7, 8]
    [age] = gd.infer_domain(table, columns="Q1").variables
    assert age.unknown == 30


def test_the_questions_of_qualtrics_can_be_the_names(read):
    assert read(QUALTRICS, header=2)["Tea?"].tolist() == ["yes", "no", "yes", "yes"]


def test_a_log_with_a_time_stamp_is_no_survey(read):
    table = read("Timestamp,Alarm?\n2024-01-01,yes\n2024-01-05,no\n2024-01-06,no\n")
    assert list(gd.infer_domain(table).columns) == ["Timestamp", "Alarm?"]


def test_optunas_two_levels_of_names_are_joined(read):
    optuna = pytest.importorskip("optuna")
    study = optuna.create_study()
    study.optimize(lambda trial: trial.suggest_int("depth", 1, 9), n_trials=3)
    table = read(study.trials_dataframe(multi_index=True).to_csv())
    assert table["params_depth"].tolist() == [trial.params["depth"] for trial in study.trials]
