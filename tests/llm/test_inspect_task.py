import threading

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
            output = reply(messages[0].text)
            if isinstance(output, str):
                output = models.ModelOutput.from_content("mock", output)
            # Without a usage, the mock model downloads a tokenizer to count with.
            output.usage = output.usage or models.ModelUsage(input_tokens=9, output_tokens=1, total_tokens=10)
            return output

        model = models.get_model("mockllm/model", custom_outputs=generate, memoize=False)
        options = {"task_args": arguments, "log_dir": str(tmp_path), "display": "none", **dict(options)}
        return inspect_ai.eval("whist_env/whist", model=model, **options)[0]

    return run


def metrics(log):
    assert log.status == "success", log.error
    return {name: metric.value for score in log.results.scores for name, metric in score.metrics.items()}


@pytest.mark.parametrize("partner", [None, "novice-v1"])
def test_a_model_that_answers_as_the_heuristic_gets_its_result(run, reply_as_heuristic, partner):
    log = run(reply_as_heuristic, partner=partner, opponents="club-v1", deals=3)
    deals = [benchmark_deal(number) for number in range(3)]
    edges = play_match(("heuristic-v1", partner or "heuristic-v1"), "club-v1", deals).surplus / 2
    assert [sample.scores["duplicate"].value["edge"] for sample in log.samples] == edges.tolist()
    expected = {"edge": edges.mean(), "stderr": np.std(edges, ddof=1) / 3**0.5, "unusable": 0, "unscored": 0}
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


def test_a_pair_that_a_limit_stops_is_left_out_and_counted(run, reply_as_heuristic):
    long_think = models.ModelOutput.from_content("mock", "Hmm.")
    long_think.usage = models.ModelUsage(input_tokens=9, output_tokens=5000, total_tokens=5009)
    first = [long_think]
    options = {"token_limit": 2000, "max_samples": 1}
    log = run(lambda prompt: first.pop() if first else reply_as_heuristic(prompt), options, deals=3)
    assert metrics(log) == {"edge": 0, "stderr": 0, "unusable": 0, "unscored": 1}
    assert log.results.scores[0].scored_samples == 2


def test_a_reply_that_did_not_end_normally_is_unusable(run, reply_as_heuristic):
    def reply(prompt):
        return models.ModelOutput.from_content("mock", reply_as_heuristic(prompt), "content_filter")

    assert metrics(run(reply, deals=1))["unusable"] == 1


def test_a_providers_failure_is_retried_and_never_scored(run, reply_as_heuristic, monkeypatch):
    monkeypatch.setattr("whist_env.inspect_task._generate.retry.wait", lambda state: 0)
    failures = [models.ModelOutput.from_content("mock", "", "unknown") for _ in range(12)]

    def reply(prompt):
        return failures.pop() if failures else reply_as_heuristic(prompt)

    assert "the provider failed" in run(reply, deals=1).error.message
    assert metrics(run(reply, deals=1))["unusable"] == len(failures) == 0


def test_a_language_model_as_the_opponent_does_not_hold_up_other_samples(run, server, reply_as_heuristic):
    together, answer = threading.Barrier(3, timeout=60), server.answer

    def wait_for_the_others(request):
        if any(request is early for early in server.requests[:3]):
            together.wait()
        return answer(request)

    server.answer = wait_for_the_others
    log = run(reply_as_heuristic, opponents=f"{server.agent},max_retries=0", deals=3)
    assert metrics(log)["edge"] == 0
    assert sum(one.metadata["opponents_counters"]["requests"] for one in log.samples) == len(server.requests)


def test_a_bad_name_fails_before_any_request(run):
    with pytest.raises(AgentError, match="Did you mean 'heuristic'"):
        run(pytest.fail, opponents="heuristik")
