"""Chains to draw, each as its steps' names and its rules' (condition, action)."""

import random
from itertools import pairwise

from chains.rules import RuleSet, parse_rule


def rule_set(steps, rules):
    return RuleSet(steps, [parse_rule(f"R{number}", *rule) for number, rule in enumerate(rules, 1)])


def small():
    return ["FILE_ARRIVES", "LOAD", "NORTH", "SOUTH", "CLEAN_UP"], [
        ("TRUE", "START file_arrives"),
        ("file_arrives SUCCEEDED", "START load"),
        ("load SUCCEEDED", "START north, south"),
        ("north SUCCEEDED AND south SUCCEEDED", "END"),
        ("load ERROR_CODE = 7 OR (north FAILED AND south COMPLETED)", "AFTER 00:05:00 START clean_up"),
        ("clean_up COMPLETED", "END 20001"),
    ]


def batch(size):
    """Rounds of four in parallel and a join, and one rule for every failure."""
    steps, rules, before = [], [], "TRUE"
    for number in range(size // 5):
        loads = [f"LOAD_{region}_{number}" for region in ("NORTH", "SOUTH", "EAST", "WEST")]
        steps += [*loads, f"MERGE_{number}"]
        rules += [
            (before, f"START {', '.join(loads)}"),
            (" AND ".join(f"{load} SUCCEEDED" for load in loads), f"START {steps[-1]}"),
        ]
        before = f"{steps[-1]} SUCCEEDED"
    return steps, [*rules, (before, "END"), (" OR ".join(f"{step} FAILED" for step in steps), "END 1")]


def wide(size):
    steps = [f"REGION_{number}" for number in range(size)]
    join = " AND ".join(f"{step} SUCCEEDED" for step in steps)
    return ["LOAD", *steps], [("TRUE", "START load"), ("load SUCCEEDED", f"START {', '.join(steps)}"), (join, "END")]


def sequence(size):
    steps = [f"S{number}" for number in range(size)]
    rules = [(f"{one} SUCCEEDED", f"START {other}") for one, other in pairwise(steps)]
    failures = [(f"{step} FAILED", f"END {20000 + number}") for number, step in enumerate(steps)]
    return steps, [("TRUE", "START s0"), *rules, *failures, (f"{steps[-1]} SUCCEEDED", "END")]


def layers(size):
    """As a warehouse is loaded: each step waits for up to three of the two layers before it."""
    chance, width = random.Random(size), round(size**0.5)
    steps = [f"TABLE_{number}" for number in range(size)]
    rules, awaited = [("TRUE", f"START {', '.join(steps[:width])}")], set()
    for number in range(width, size):
        layer = number - number % width
        sources = chance.sample(steps[max(0, layer - 2 * width) : layer], chance.choice([1, 1, 2, 3]))
        rules.append((" AND ".join(f"{source} SUCCEEDED" for source in sources), f"START {steps[number]}"))
        awaited.update(sources)
    return steps, [*rules, (" AND ".join(f"{step} SUCCEEDED" for step in steps if step not in awaited), "END")]


def tangle(size):
    """Each step waits for the one before it, and for any earlier one."""
    chance, steps = random.Random(1), [f"S{number}" for number in range(size)]
    rules = [
        (f"s{number - 1} SUCCEEDED AND s{chance.randrange(number - 1)} COMPLETED", f"START s{number}")
        for number in range(2, size)
    ]
    return steps, [("TRUE", "START s0, s1"), *rules, (f"{steps[-1]} COMPLETED", "END")]


def timed(size):
    """A batch of which three rounds start only before 22:00, and in which a failure stops a neighbour."""
    steps, rules = batch(size)
    for number in range(1, 4):
        at = 2 * (size // 5 * number // 4)
        condition = f":{rules[at][0].split()[0]}.state = 'SUCCEEDED' AND TO_CHAR(SYSDATE, 'HH24') < '22'"
        rules[at] = (condition, rules[at][1])
        rules.append((f"LOAD_NORTH_{at // 2} FAILED", f"STOP LOAD_SOUTH_{at // 2}"))
    return steps, rules


def stages(seed):
    """Fans, lanes, handlers, side ends and loops, one after another."""
    chance, steps, rules, before = random.Random(seed), [], [], "TRUE"
    for stage in range(chance.randint(2, 6)):
        lanes = [f"S{stage}_{number}" for number in range(chance.choice([1, 3, 8, 32, 45]))]
        rules += [(before, f"START {each}") for each in chance.choice([lanes, [", ".join(lanes)]])]
        steps += [*lanes, f"MERGE_{stage}"]
        for lane in chance.sample(lanes, min(len(lanes), chance.choice([0, 2, 45]))):
            steps.append(f"AFTER_{lane}")
            rules.append((f"{lane} {chance.choice(['SUCCEEDED', 'FAILED'])}", f"START {steps[-1]}"))
        rules.append((" AND ".join(f"{lane} SUCCEEDED" for lane in lanes), f"START MERGE_{stage}"))
        aside = chance.choice(["END", "END 1", f"END {stage + 2}", f"STOP {chance.choice(steps)}", None, None])
        rules += [(f"MERGE_{stage} FAILED", aside)] if aside else []
        before = f"MERGE_{stage} SUCCEEDED"
    return [*steps, "UNCONNECTED"], [*rules, (before, "END")]
