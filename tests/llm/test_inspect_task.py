import numpy as np
import pytest

from whist_env import play_match
from whist_env.errors import AgentError
from whist_env.evaluation.scorecard.deal_set import benchmark_deal
from whist_env.text import PROMPT_VERSION

inspect_ai = pytest.importorskip("inspect_ai")
models = pytest.importorskip("inspect_ai.model")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    def run(reply, options=(), **arguments):
        def generate(messages, *_):
            output = models.ModelOutput.from_content("mock", reply(messages[0].text))
            # Without a usage, the mock model downloads a tokenizer to count with.
            output.usage = models.ModelUsage(input_tokens=9, output_tokens=1, total_tokens=10)
            return output

        model = models.get_model("mockllm/model", custom_outputs=generate, memoize=False)
        options = {"task_args": arguments, "log_dir": str(tmp_path), "display": "none", **dict(options)}
        return inspect_ai.eval("whist_env/whist", model=model, **options)[0]

    return run


def metrics(log):
    assert log.status == "success", log.error
    return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}


@pytest.mark.parametrize("partner", [None, "novice-v1"])
def test_a_model_that_answers_as_the_heuristic_gets_its_result(run, reply_as_heuristic, partner):
    log = run(reply_as_heuristic, partner=partner, opponents="club-v1", deals=3)
    deals = [benchmark_deal(number) for number in range(3)]
    edges = play_match(("heuristic-v1", partner or "heuristic-v1"), "club-v1", deals).surplus / 2
    assert [sample.scores["duplicate"].value["edge"] for sample in log.samples] == edges.tolist()
    expected = {"edge": edges.mean(), "stderr": np.std(edges, ddof=1) / 3**0.5, "unusable": 0}
    assert metrics(log) == pytest.approx(expected)
    assert log.eval.metadata["prompt_version"] == PROMPT_VERSION


def test_a_broken_model_shows_in_the_metrics(run):
    prompts = []
    log = run(
        lambda prompt: prompts.append(prompt) or "Hello!", partner="random", deals=1, recall="last_trick"
    )
    assert metrics(log)["unusable"] == 1
    assert len(prompts) == 2 * log.samples[0].scores["duplicate"].value["decisions"]
    assert "Earlier tricks are not shown" in prompts[-1]


def test_a_pair_that_a_limit_stops_gets_no_score(run):
    log = run(lambda prompt: "Hello!", {"token_limit": 25}, deals=1)
    assert log.status == "error"
    assert "before its last card" in log.error.message


def test_a_bad_name_fails_before_any_request(run):
    with pytest.raises(AgentError, match="Did you mean 'heuristic'"):
        run(pytest.fail, opponents="heuristik")
