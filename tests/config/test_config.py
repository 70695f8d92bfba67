from pathlib import Path

import numpy as np
import pytest

import facebench as fb
from facebench import FacebenchError
from facebench.config.config import Config
from facebench.config.studies import read_study
from facebench.config.yaml import shipped_studies

TWO = "{classifier: {kind: nearest_mean, metric: {each: [euclidean, cosine]}}}"
COSINE_WINS = "says: x, better: {metric: cosine}, than: {metric: euclidean}"


def read(config, *settings, data=None):
    return read_study(Config.open(config, data, settings))


def labels(study):
    return [tuple(trial.labels.values()) for trial in study.trials]


@pytest.mark.parametrize("name", shipped_studies())
def test_shipped_studies_are_sound(name):
    if shipped_studies()[name].parent.name == "protocols":
        with pytest.raises(FacebenchError, match="give them with --data"):
            read(name)
        return
    study = read(name)
    assert study.questions.layout.figures
    assert not study.questions.layout.notes


def test_sweeps_cross_and_inner_sweeps_belong_to_their_branch(study):
    features = "{each: {PCA: {kind: eigenfaces, n_components: {each: [2, 3]}}, pixels: []}}"
    found = read(study(seed="{each: [1, 2]}", model=f"{{features: {features}, classifier: svm}}"))
    assert found.questions.layout.columns == ("features", "n_components", "seed")
    assert labels(found) == [
        *(("PCA", size, seed) for size in "23" for seed in "12"),
        *(("pixels", seed) for seed in "12"),
    ]


def test_a_plain_list_is_a_sequence_of_steps(study):
    (trial,) = read(study(degrade="{test: [defocus, {kind: jpeg, quality: 5}]}")).trials
    assert [step.kind.name for step in trial.degrade.test] == ["defocus", "jpeg"]


def test_listed_values_label_themselves(study):
    tests = "[[], jpeg, {kind: defocus, radius: 2}, {kind: defocus, radius: 1e1}]"
    found = read(study(degrade=f"{{test: {{each: {tests}}}}}"))
    assert labels(found) == [("none",), ("jpeg",), ("defocus radius=2",), ("defocus radius=10",)]


def test_paths_start_from_the_config(study, here, monkeypatch):
    path = here / study()
    monkeypatch.chdir("/")
    assert read(path).trials[0].data.source.path == here / "faces"


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"repeets": "2"}, r"study.yaml, line 5: repeets: .*did you mean 'repeats'"),
        ({"split": "{kind: frist}"}, r"line 2: split.kind: .*did you mean 'first'"),
        ({"split": "{kind: first}"}, "split: 'train' is missing"),
        ({"split": "{kind: first, train: 0}"}, "split.train: the value is 0"),
        ({"split": "{kind: first, train: true}"}, "split.train: .*should be a number"),
        ({"split": "{kind: first, train: 1.0}"}, "split.train: the value is 1.0"),
        ({"seed": "[1, 2]"}, "write {each"),
        ({"model": "{features: PCA, classifier: svm}"}, "did you mean 'eigenfaces'"),
        ({"split": None}, "'split' is missing"),
        ({"model": "\n  classifier:\n    kind: svm\n    kernal: rbf"}, "line 6: .*'kernel'"),
        ({"model": "{classifier: eigenfaces}"}, "this stage takes: classifier"),
        ({"model": "{classifier: {eahc: [svm]}}"}, "did you mean 'each'"),
        ({"model": "{features: [pclda, lbp], classifier: svm}"}, "must come before 'pclda'"),
        ({"model": "{preprocess: lighting, classifier: svm}"}, "random image operation"),
        ({"degrade": "{test: {kind: defocus, radius: .nan}}"}, "degrade.test.radius"),
        ({"degrade": "{test: {kind: defocus, radius: {tune: [1]}}}"}, "degrade.test.radius"),
        ({"seed": "{each: []}"}, "seed.each: should be a list"),
        ({"seed": "{each: [1, 1.0]}"}, "'1' is listed twice"),
        ({"seed": "{each: [1, 2], as: error}"}, "own 'error' column"),
        ({"seed": "{each: [1, 2], as: metric}", "model": TWO}, "already swept"),
        ({"seed": "1\nseed: 2"}, "line 6: not valid YAML: .*duplicate key"),
        ({"seed": "[1"}, "not valid YAML"),
        ({"title": "!!python/object/apply:os.getcwd []"}, "tags"),
        ({"title": "[" * 5000 + "]" * 5000}, "depth"),
        ({"title": "x" * 300_000}, "at most 250,000 bytes"),
        ({"data": "{path: nowhere}"}, "data.path: there is no folder or file"),
        ({"figures": "[{kind: bars, x: metrik}]", "model": TWO}, "did you mean 'metric'"),
        ({"figures": "[{kind: bars, y: eror}]"}, "did you mean 'error'"),
        ({"figures": "[{kind: bars, name: ../x}]"}, "figures.0.name"),
        ({"claims": "[{says: x, between: [0, 1]}]", "model": TWO}, "ambiguous.*metric"),
        ({"claims": "[{says: x, between: [5, 10]}]"}, "write 12% as 0.12"),
        ({"claims": "[{says: x}]"}, "needs 'better' and 'than', or 'between'"),
        ({"claims": f"[{{{COSINE_WINS}, where: {{metric: cosin}}}}]", "model": TWO}, "'cosine'"),
        ({"measures": "{angle_to: fisherfaces}"}, "needs gaussians"),
    ],
)
def test_a_wrong_config_is_refused_with_its_place(study, sections, message):
    with pytest.raises(FacebenchError, match=message):
        read(study(**sections))


def test_another_kind_drops_the_keys_that_only_the_old_one_took(study):
    assert read("pclda_blur", "split.kind=k_fold").trials[0].split.folds == 5
    assert read("pclda_blur", "split.kind=random").trials[0].split.train == 3
    assert read("pclda_blur", "model.classifier.kind=svm").trials
    with pytest.raises(FacebenchError, match="unknown key 'train'"):
        read("pclda_blur", "split.train=2", "split.kind=k_fold")


def test_settings_from_python_are_values_and_not_text(study):
    settings = {"seed": np.int64(3), "title": "{a: b", "data.path": Path("faces")}
    settings |= {"model.features.n_components": {"each": range(2, 4)}}
    found = read_study(Config.open(study(), settings=settings))
    assert (found.questions.layout.title, labels(found)) == ("{a: b", [("2",), ("3",)])
    assert found.trials[0].seed == 3


def test_extends_replaces_keys_and_reaches_inside_with_dots(study, here):
    study(model=TWO, claims=f"[{{{COSINE_WINS}}}]", repeats=2)
    (here / "sub").mkdir()
    (here / "sub/a.yaml").write_text("extends: ../study.yaml\nsplit: k_fold\nmodel.features: pclda")
    found = read("sub/a.yaml")
    assert (found.trials[0].split.folds, found.trials[0].repeats) == (5, 2)
    assert found.trials[0].model.recipes[0].transformers[0].kind.name == "pclda"
    assert found.trials[0].data.source.path.resolve() == here / "faces"
    assert len(found.questions.claims) == 1
    (here / "b.yaml").write_text("extends: sub/a.yaml\nmodel: {classifier: svm}")
    assert "Left out claims.0" in read("b.yaml").questions.layout.notes[0]


def test_a_new_by_leaves_out_the_claims_that_it_makes_ambiguous(study):
    found = read(study(model=TWO, claims=f"[{{{COSINE_WINS}}}]"), "by=index")
    assert "Left out claims.0" in found.questions.layout.notes[0]


def test_a_number_picks_its_label_in_any_spelling(study):
    model = "{classifier: {each: {'01': svm, '02': crc}}}"
    found = read(study(model=model, figures="[{kind: bars, where: {classifier: 02}}]"))
    assert list(found.questions.layout.figures[0].where["classifier"]) == ["02"]


def test_a_setting_can_extend(study):
    found = read(study(), "model={extends: robust, part: model.each.robust}")
    assert len(found.trials[0].model.recipes) > 1


@pytest.mark.parametrize(
    "setting", ["degrade.test=defocus", "model.features=lbp", "model.augment=mirror"]
)
def test_vectors_are_not_taken_for_images(study, setting):
    np.savez("rows.npz", embeddings=np.eye(8), labels=[1, 2] * 4)
    with pytest.raises(FacebenchError, match="works on images, and the data holds vectors"):
        read(study(data="{kind: vectors, path: rows.npz}"), setting)


def test_a_pattern_needs_file_names(here):
    (here / "faces.mat").touch()
    with pytest.raises(FacebenchError, match=r"names of image files .* faces\.mat is neither"):
        read("yale_b_subsets", data="faces.mat")


def test_all_that_a_section_loses_is_said_once(study, here):
    study(model=TWO, claims=f"[{{{COSINE_WINS}}}, {{{COSINE_WINS}}}]")
    (here / "b.yaml").write_text("extends: study.yaml\nmodel: {classifier: svm}")
    (note,) = read("b.yaml").questions.layout.notes
    assert "claims.0, claims.1" in note


def test_a_part_can_extend_a_part_of_a_shipped_study(study):
    features = "{extends: pclda_blur, part: model.features.each.Pc-LDA, n_components: 2}"
    model = f"{{features: {features}, classifier: {{extends: pclda_blur}}}}"
    features, classifier = read(study(model=model)).trials[0].model.recipes[0].learners
    assert (features.kind.name, features.parameters["n_components"]) == ("pclda", 2)
    assert classifier.parameters["metric"] == "cosine"


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"extends": "study.yaml"}, "line 5: extends: .*circle"),
        ({"extends": "pclda_blurr"}, "did you mean 'pclda_blur'"),
        ({"model": "{extends: pclda_blur, part: modle}"}, "did you mean 'model'"),
    ],
)
def test_a_wrong_extends_is_named(study, sections, message):
    with pytest.raises(FacebenchError, match=message):
        read(study(**sections))


def test_more_than_a_million_trials_are_refused_without_making_them(study):
    wide = f"{{each: {list(range(1, 1001))}}}"
    config = study(seed=wide, repeats=wide, split=f"{{kind: first, train: {wide}}}")
    with pytest.raises(FacebenchError, match="1,000,000,000 trials"):
        read(config)


def test_aliases_cannot_make_a_config_huge(study):
    levels = (f"&a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(12))
    with pytest.raises(FacebenchError, match="200,000 values"):
        read(study(title=f"[&a0 x, {', '.join(levels)}]"))


def test_set_reaches_keys_branches_and_list_items(study):
    config = study(degrade="{test: [defocus, jpeg]}", model=TWO)
    found = read(config, "degrade.test.1.quality=7", "model.features=pclda", "repeats=3")
    assert {trial.degrade.test[1].parameters["quality"] for trial in found.trials} == {7}
    assert [len(trial.model.recipes[0].learners) for trial in found.trials] == [2, 2]
    found = read(
        "pclda_blur", "model.features.each.Pc-LDA.n_photons=1e-4", "model.features.n_components=5"
    )
    first = found.trials[0].model.recipes[0].learners[0].parameters
    assert (first["n_photons"], first["n_components"]) == (1e-4, 5)


def test_set_narrows_a_sweep_and_leaves_out_the_claims_that_needed_the_rest():
    found = read("pclda_blur", "data.people=40", "degrade.test=defocus 8")
    assert labels(found) == [
        ("40", "defocus 8", name) for name in ("Pc-LDA", "Fisherfaces", "Eigenfaces")
    ]
    assert [claim.says for claim in found.questions.claims] == [
        "Pc-LDA beats Fisherfaces under heavy defocus"
    ]
    assert "claims.1" in found.questions.layout.notes[0]


@pytest.mark.parametrize(
    ("setting", "message"),
    [("split.trian=2", "--set: split.trian: .*'train'"), ("seed", "KEY=VALUE"), ("seed=[", "YAML")],
)
def test_a_wrong_setting_is_named(study, setting, message):
    with pytest.raises(FacebenchError, match=message):
        read(study(), setting)


@pytest.mark.parametrize("name", ["pclda_blur", "pclda_classes", "rda_pca"])
def test_data_keeps_the_size_and_drops_people(study, name):
    own, shipped = read(name, data="faces"), read(name)
    assert "people" not in own.questions.layout.columns
    assert own.trials[0].data.source.path == Path("faces")
    assert own.trials[0].data.source.size == shipped.trials[0].data.source.size
    assert (len(own.questions.claims), own.questions.layout.notes) == (
        len(shipped.questions.claims),
        (),
    )


def test_set_in_every_branch_passes_over_empty_ones():
    tests = [trial.degrade.test for trial in read("pclda_blur", "degrade.test.border=zero").trials]
    assert {step.parameters["border"] for steps in tests for step in steps} == {"zero"}


def test_a_claim_keeps_a_listed_branch_that_lacks_a_column(study):
    features = "{each: {A: {kind: pclda, n_components: {each: [2, 3]}}, B: []}}"
    claims = [
        "{says: both, where: {features: [A, B], n_components: 3}, between: [0, 1]}",
        "{says: one, where: {n_components: 3}, between: [0, 1]}",
    ]
    model = f"{{features: {features}, classifier: svm}}"
    found = read(study(model=model, claims=f"[{', '.join(claims)}]"))
    assert [claim.sides for claim in found.questions.claims] == [([1, 2],), ([1],)]


def test_a_baseline_overrides_what_a_side_repeats(study):
    claim = (
        "[{says: x, where: {seed: 1}, relative_to: {seed: 0},"
        " better: {metric: cosine}, than: {metric: euclidean, seed: 1}}]"
    )
    (found,) = read(study(model=TWO, seed="{each: [0, 1]}", claims=claim)).questions.claims
    assert (found.sides, found.baselines) == (([3], [1]), ([2], [0]))


def test_a_sweep_of_full_paths_is_labelled_by_their_names(study, write_faces, here):
    paths = [str(here / "faces"), str(write_faces("others", seed=1))]
    results = fb.run(study(), settings={"data.path": {"each": paths}})
    assert results.path.tolist() == ["faces", "others"]
