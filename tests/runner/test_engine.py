import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline

import facebench as fb
from facebench.runner.evaluation import in_single_precision

SIZES = "{features: {kind: eigenfaces, n_components: {each: %s}}, classifier: nearest_mean}"
NOISE = "{kind: gaussian_noise, sigma: 80}"
TRAIN = np.arange(30) % 6 < 3


def scores(trial=0, repeat=0, folder="results/study"):
    with np.load(f"{folder}/scores.npz") as saved:
        return saved[f"{trial}/{repeat}/scores"]


def test_a_run_equals_the_plain_pipeline(study):
    model = "{preprocess: equalize, features: {kind: pclda, n_components: 3}, classifier: rda}"
    results = fb.run(study(degrade="{test: {kind: defocus, radius: 1}}", model=model))
    faces = fb.Folder("faces").load()
    train = fb.Equalize().transform(faces.images[TRAIN]).reshape(15, -1)
    test = fb.Equalize().transform(fb.Defocus(1).transform(faces.images[~TRAIN])).reshape(15, -1)
    plain = make_pipeline(fb.PhotonCountingLDA(n_components=3), fb.RDA())
    plain.fit(train, faces.labels[TRAIN])
    assert scores() == pytest.approx(plain.decision_function(test), rel=1e-5)
    assert results.n_correct[0] == sum(plain.predict(test) == faces.labels[~TRAIN])
    pd.testing.assert_frame_equal(results, pd.read_csv("results/study/results.csv"))


def test_leave_one_out_equals_scikit_learns(study):
    results, faces = fb.run(study(split="leave_one_out")), fb.Folder("faces").load()
    plain = make_pipeline(fb.Eigenfaces(), fb.NearestMean())
    predicted = cross_val_predict(plain, faces.data, faces.target, cv=LeaveOneOut())
    assert (results.n_test[0], results.n_correct[0]) == (30, sum(predicted == faces.target))


def test_sweeps_over_components_and_test_blur_fit_once(study, calls):
    fits = calls(fb.Eigenfaces, "fit")
    fb.run(study(model=SIZES % "[2, c-1, 9]", degrade="{test: {each: [[], defocus]}}"))
    assert len(fits) == 1
    swept = scores(trial=2)
    fb.run(study(model=SIZES % "[4]"), cache=False)
    assert swept == pytest.approx(scores(), rel=1e-6)


def test_an_image_is_described_once_for_all_repeats(study, calls):
    batches = calls(fb.LBP, "transform")
    model = "{features: {kind: lbp, grid: [2, 2]}, classifier: nearest_neighbor}"
    fb.run(study(model=model, split="{kind: random, train: 3}", repeats=4))
    assert sum(len(images) for images, _ in batches) == 30


def test_noise_depends_on_seed_and_repeat_but_not_on_other_trials(study):
    fb.run(study(degrade=f"{{test: {NOISE}}}", repeats=2))
    first, second = scores(), scores(repeat=1)
    assert not np.allclose(first, second)
    fb.run(study(degrade=f"{{test: {{each: [lighting, {NOISE}]}}}}", repeats=2), cache=False)
    assert np.array_equal(scores(trial=1, repeat=1), second)
    fb.run(study(degrade=f"{{test: {NOISE}}}", seed=1))
    assert not np.allclose(scores(), first)


def test_augmentation_touches_training_only_and_keeps_copies_in_one_group(study, calls):
    fits = calls(fb.RDACV, "fit")
    results = fb.run(study(model="{augment: [mirror, [shift, rotate]], classifier: rda_cv}"))
    ((rows, groups),) = fits
    originals = fb.Folder("faces").load().images[TRAIN]
    assert (len(rows), results.n_test[0]) == (15 * 2 * 7, 15)
    assert np.array_equal(rows[1::14], originals[:, :, ::-1].reshape(15, -1))
    assert np.array_equal(groups, np.repeat(np.flatnonzero(TRAIN), 14))


TUNED = """
  augment: mirror
  features: {kind: eigenfaces, n_components: {tune: [2, 8, 4, 99]}}
  classifier: nearest_mean"""


def test_tuning_picks_what_refitting_each_fold_by_hand_picks(study, write_faces):
    faces, errors = fb.Folder(write_faces("easier", noise=25)).load(), dict.fromkeys([2, 8, 4], 0)
    images, labels = faces.images[TRAIN], faces.labels[TRAIN]
    for size in errors:
        for fold in range(3):
            held = np.arange(15) % 3 == fold
            rows = np.r_[images[~held], images[~held][:, :, ::-1]].reshape(20, -1)
            plain = make_pipeline(fb.Eigenfaces(size), fb.NearestMean())
            plain.fit(rows, np.tile(labels[~held], 2))
            errors[size] += sum(plain.predict(images[held].reshape(5, -1)) != labels[held])
    assert len(set(errors.values())) > 1
    assert fb.run(study(model=TUNED), data="easier").n_components[0] == min(errors, key=errors.get)


def test_tuning_never_sees_a_test_image(study, write_faces, here):
    config = study(model=TUNED)
    fb.train(config, out="before")
    for path in write_faces("others", seed=5, noise=5).glob("*/[456].png"):
        path.replace(here / "faces" / path.parent.name / path.name)
    fb.train(config, out="after", settings={"degrade.test": "occlusion"})
    assert (here / "before").read_bytes() == (here / "after").read_bytes()


def test_one_failing_trial_is_named_and_costs_no_other(study, cli):
    claim = "[{says: x, better: {n_components: 500}, than: {n_components: 2}}]"
    result = cli("run", study(model=SIZES % "[2, 500, 3]", claims=claim), fails=True)
    assert "n_components=500" in result.stderr
    assert "at most 14" in result.stderr
    assert pd.read_csv("results/study/results.csv").n_components.tolist() == [2, 3]
    assert pd.read_csv("results/study/claims.csv").verdict.tolist() == ["inconclusive"]


def test_duplicates_are_named_and_not_counted(study, cli, here):
    (here / "faces/bob/5.png").write_bytes((here / "faces/bob/1.png").read_bytes())
    assert "bob/5.png = bob/1.png" in cli("run", study()).stdout
    results = pd.read_csv("results/study/results.csv")
    assert (results.n_test[0], results.n_duplicates[0]) == (14, 1)


def test_black_images_give_no_nan(study, write_faces):
    for path in write_faces("dark").glob("a*/[14].png"):
        Image.new("L", (10, 12), int(path.stem) - 1).save(path)
    kinds = "{each: [eigenfaces, fisherfaces, pclda]}"
    model = f"{{features: {kinds}, classifier: {{kind: nearest_mean, metric: cosine}}}}"
    config = study(model=model, measures="{false_accept_rate: 0.2}")
    assert fb.run(config, data="dark").notna().all(axis=None)


def test_data_with_its_own_sides_is_split_by_them(study, here):
    rows = (
        f"faces/{who}/{n}.png,{who},{'train' if n > 1 else 'test'}\n"
        for who in ("ann", "bob")
        for n in range(1, 7)
    )
    (here / "list.csv").write_text("path,label,split\n" + "".join(rows))
    assert fb.run(study(), data="list.csv").n_test[0] == 2
    assert fb.run(study(), data="list.csv", settings="split.duplicates=keep").n_test[0] == 2
    assert fb.run(study(), data="list.csv", settings=["split.train=2"]).n_test[0] == 8


def test_claims_get_each_verdict(study, write_faces):
    write_faces("many", people=[f"p{n}" for n in range(20)], noise=30)
    degrade = "{test: {each: {clean: [], also clean: [], ruined: {kind: occlusion, fraction: 1}}}}"
    claims = [
        "better: {test: clean}, than: {test: ruined}",
        "better: {test: ruined}, than: {test: clean}, measure: p_d",
        "better: {test: clean}, than: {test: also clean}",
        "where: {test: ruined}, between: [0.5, 1]",
        "where: {test: ruined}, between: [0, 0.1]",
    ]
    text = f"[{', '.join(f'{{says: x, {claim}}}' for claim in claims)}]"
    error = fb.run(study(degrade=degrade, claims=text), data="many").error
    found = pd.read_csv("results/study/claims.csv")
    assert " ".join(found.verdict) == "supported contradicted inconclusive supported contradicted"
    lead = error[2] - error[0]
    assert found.estimate.tolist() == pytest.approx([lead, -lead, 0, error[2], error[2]])
    assert (found.p_value >= found.p_unadjusted).all()
    assert found.p_value[0] > found.p_unadjusted[0]


def test_averages_and_relative_claims_follow_from_the_results(study):
    claim = (
        "[{says: x, where: {test: occlusion}, relative_to: {test: none},"
        " better: {n_components: 9}, than: {n_components: 1}}]"
    )
    sweeps = {"model": SIZES % "[1, 9]", "degrade": "{test: {each: [[], occlusion]}}"}
    results = fb.run(study(**sweeps, claims=claim, average="test", repeats=3))
    error = results.groupby(["n_components", "test"]).error.mean().unstack()
    cost = error.occlusion - error.none
    assert pd.read_csv("results/study/claims.csv").estimate[0] == pytest.approx(cost[1] - cost[9])
    averages = pd.read_csv("results/study/averages.csv")
    assert averages.error.tolist() == pytest.approx(error.mean(axis=1).tolist())
    per_class = pd.read_csv("results/study/per_class.csv")
    assert per_class.n_correct.sum() == results.n_correct.sum()


def test_labels_that_look_like_numbers_stay_distinct(study):
    results = fb.run(study(seed="{each: {'007': 1, '7': 2}}", repeats="{each: {few: 1}}"))
    assert results.seed.tolist() == ["007", "7"]
    assert pd.read_csv("results/study/summary.csv").repeats.tolist() == ["few", "few"]


def test_the_summary_names_a_value_that_tuning_chose(study):
    chosen = fb.run(study(model=TUNED, split="{kind: random, train: 3}", repeats=7)).n_components
    assert chosen.nunique() > 1
    assert pd.read_csv("results/study/summary.csv").n_components[0] in chosen.mode().tolist()


def test_gaussian_draws_are_independent_evidence(study):
    data, widths = "{kind: gaussians, spread: 6, per_class: 20}", []
    for repeats in (10, 40):
        fb.run(study(data=data, repeats=repeats))
        summary = pd.read_csv("results/study/summary.csv")
        widths.append(summary.error_high[0] - summary.error_low[0])
    assert widths[1] < 0.7 * widths[0]


def test_degrading_the_training_images_changes_what_is_learnt(study):
    fb.run(study(degrade="{train: {kind: defocus, radius: 2}}"))
    faces = fb.Folder("faces").load()
    plain = make_pipeline(fb.Eigenfaces(), fb.NearestMean())
    plain.fit(fb.Defocus(2).transform(faces.images[TRAIN]), faces.labels[TRAIN])
    assert scores() == pytest.approx(plain.decision_function(faces.images[~TRAIN]), rel=1e-5)


class Erratic(fb.NearestMean):
    """Names everyone rightly or everyone wrongly, as its seed falls."""

    def __init__(self, random_state=None):
        self.random_state, self.metric = random_state, "euclidean"

    def class_scores(self, X):
        return super().class_scores(X) * (-1) ** self.random_state


def test_the_spread_between_repeats_widens_an_interval(study, write_faces):
    write_faces("easy", people=[f"p{n}" for n in range(100)], each=4, noise=5)
    fb.register("erratic", Erratic)
    results = fb.run(study(model="{classifier: erratic}", repeats=8), data="easy")
    assert set(results.error) == {0, 1}
    summary = pd.read_csv("results/study/summary.csv")
    assert summary.error_high[0] - summary.error_low[0] > 2.5 * results.error.sem()


def test_lengths_scale_with_the_images(study):
    fb.run(study(degrade="{at_size: [20, 24], test: {kind: defocus, radius: 4}}"))
    scaled = scores()
    fb.run(study(degrade="{test: {kind: defocus, radius: 2}}"))
    assert np.array_equal(scaled, scores())


def test_a_scaled_normalisation_is_applied_once(study):
    fb.run(study(degrade="{at_size: [20, 24], all: {kind: tan_triggs, inner: 1, outer: 2}}"))
    scaled = scores()
    fb.run(study(degrade="{all: {kind: tan_triggs, inner: 0.5, outer: 1}}"))
    assert np.array_equal(scaled, scores())


def test_by_gives_a_row_for_each_value_from_one_fit(study, calls):
    fits = calls(fb.Eigenfaces, "fit")
    claim = "[{says: x, better: {index: 4}, than: {index: [5, 6]}}]"
    results = fb.run(study(by="index", claims=claim))
    assert (results["index"].tolist(), len(fits)) == ([4, 5, 6], 1)
    right = scores().argmax(axis=1) == np.arange(15) // 3
    assert results.n_correct.tolist() == right.reshape(5, 3).sum(axis=0).tolist()
    lead = results.error[1:].mean() - results.error[0]
    assert pd.read_csv("results/study/claims.csv").estimate[0] == pytest.approx(lead)
    with pytest.raises(fb.FacebenchError, match=r"line 5: by: .*did you mean 'index'"):
        fb.run(study(by="indx"))


def test_features_are_learnt_on_some_images_and_others_are_enrolled(study):
    roles = "train: {index: [1, 2]}, gallery: {index: 3}, test: {index: 4}"
    fb.run(study(split=f"{{kind: where, {roles}}}"))
    faces = fb.Folder("faces").load()
    train, gallery, probes = (np.isin(np.arange(30) % 6, at) for at in ([0, 1], 2, 3))
    features = fb.Eigenfaces().fit(faces.data[train])
    plain = fb.NearestMean().fit(features.transform(faces.data[gallery]), faces.labels[gallery])
    expected = plain.decision_function(features.transform(faces.data[probes]))
    assert scores() == pytest.approx(expected, rel=1e-5)


@given(st.integers(0, 1000), st.sampled_from([1e-12, 1e-8, 1e-3, 1e60]))
def test_single_precision_keeps_each_decision_and_rank(seed, spread):
    generator = np.random.default_rng(seed)
    exact = 1 + spread * generator.integers(-3, 4, (20, 6))
    genuine = generator.integers(6, size=20)
    single = in_single_precision(exact, genuine)

    def ranks(values):
        return (np.argsort(-values, kind="stable") == genuine[:, None]).argmax(axis=1)

    assert single.dtype == np.float32
    assert np.array_equal(single.argmax(axis=1), exact.argmax(axis=1))
    assert np.array_equal(ranks(single), ranks(exact))


def test_results_on_other_data_are_kept_beside_the_new(study, cli, here, write_faces):
    write_faces("other", seed=4)
    cli("run", study())
    first = (here / "results/study/results.csv").read_bytes()
    cli("run", study(repeats=2), "--set", "data.size=[5, 6]")
    cli("run", study())
    assert not (here / "results/study/earlier").exists()
    assert "earlier/faces" in cli("run", "study.yaml", "--data", "other").stderr
    assert (here / "results/study/results.csv").read_bytes() != first
    cli("run", "study.yaml")
    assert (here / "results/study/earlier/faces/results.csv").read_bytes() == first
    cli("plot", "results/study/earlier/other")


def test_several_configs_run_in_one_command(study, cli, here):
    (here / study(seed=1)).rename("first.yaml")
    cli("run", "first.yaml", study(), "--out", "both")
    assert sorted(path.parent.name for path in here.glob("both/*/results.csv")) == [
        "first",
        "study",
    ]
    assert "share a results folder" in cli("run", "first.yaml", "first.yaml", fails=True).stderr
