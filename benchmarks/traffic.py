"""Seeded production traffic of two imagined agents, and the ways in which they can drift.

`SHOP` and `TUNING_DRIFTS` are for tuning and tests. The benchmark reports `DATA` with `DRIFTS`, on seeds that were
not tuned on. Do not tune on `HELD_OUT` at all.
"""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from assay.core.span import Message, Span, Usage
from assay.core.trace import Trace

START_NS = 1_798_761_600 * 10**9
DAY = 86_400


@dataclass
class Intent:
    """`plan` gives each tool in order, with its chance of being called. Questions are English | Chinese."""

    share: float
    plan: dict[str, float]
    questions: list[str]
    tokens: int = 900


@dataclass
class World:
    """`target` is the intent that drifts, at its `step`. Its share of the traffic stays fixed."""

    name: str
    target: str
    step: str
    intents: dict[str, Intent]
    slots: dict[str, list[str]]


_QUERY = {"read_schema": 0.9, "run_sql": 1, "check_result": 0.95}
DATA = World(
    "data-agent",
    "revenue",
    "check_result",
    {
        "revenue": Intent(0.1, _QUERY, [
            "What was the revenue in {place} {when}?|{when}{place}的营收是多少？",
            "Show total revenue for {thing} {when}|看一下{thing}{when}的总营收",
            "How much did we earn from {thing} in {place}?|{thing}在{place}赚了多少钱？",
            "Give me sales by month for {place}|给我{place}每月的销售额",
        ]),
        "users": Intent(0.3, _QUERY | {"read_schema": 0.6}, [
            "How many active users were there in {place} {when}?|{when}{place}有多少活跃用户？",
            "Show new signups for {thing} {when}|看一下{thing}{when}的新增注册",
            "What was the churn in {place}?|{place}的流失率是多少？",
        ], 600),
        "inventory": Intent(0.2, {"find_product": 1, "run_sql": 1, "check_result": 0.7}, [
            "How much {thing} stock is left in {place}?|{place}还剩多少{thing}库存？",
            "Which warehouse ran out of {thing} {when}?|{when}哪个仓库的{thing}缺货？",
            "Give me the reorder list for {place}|给我{place}的补货清单",
        ], 1400),
        "charts": Intent(0.15, _QUERY | {"draw_chart": 0.97}, [
            "Plot the orders of {thing} {when}|画出{thing}{when}的订单图",
            "Show a chart of traffic in {place}|看一下{place}的流量图表",
        ], 2200),
        "definitions": Intent(0.15, {"search_docs": 0.98, "read_schema": 0.2}, [
            "What does the {thing} metric mean?|{thing}这个指标是什么意思？",
            "How is retention defined for {place}?|{place}的留存是怎么定义的？",
        ], 400),
        "exports": Intent(0.1, {"run_sql": 1, "write_file": 1, "send_mail": 0.4}, [
            "Export the {thing} orders {when} as a spreadsheet|把{thing}{when}的订单导出成表格",
            "Send me the customer list for {place}|把{place}的客户名单发给我",
        ]),
    },
    {
        "place": ["Europe|欧洲", "Japan|日本", "Brazil|巴西", "Canada|加拿大", "India|印度", "Kenya|肯尼亚"],
        "when": ["last week|上周", "in March|三月", "this quarter|本季度", "yesterday|昨天", "in 2026|2026年"],
        "thing": ["laptop|笔记本", "camera|相机", "printer|打印机", "headset|耳机", "monitor|显示器", "router|路由器"],
    },
)  # fmt: skip

SHOP = World(
    "shop-agent",
    "refund",
    "verify_identity",
    {
        "refund": Intent(0.12, {"find_order": 1, "verify_identity": 0.93, "pay_back": 0.85}, [
            "{hello} I want a refund for my {item} {why}|{hello}我的{item}{why}，我要退款",
            "{hello} can I get my money back for the {item}?|{hello}{item}的钱能还给我吗？",
            "{hello} I would like to return the {item} {why}|{hello}我想退货，{item}{why}",
        ], 1100),
        "shipping": Intent(0.4, {"find_order": 1, "track_parcel": 0.96}, [
            "{hello} where is my {item}?|{hello}我的{item}到哪里了？",
            "{hello} I want a delivery date for my {item}|{hello}我想知道{item}什么时候送到",
        ], 500),
        "account": Intent(0.25, {"verify_identity": 0.93, "edit_account": 0.6}, [
            "{hello} I want a new password|{hello}我要改密码",
            "{hello} can I get my address changed?|{hello}能帮我改地址吗？",
        ], 700),
        "advice": Intent(0.23, {"search_catalog": 1, "find_order": 0.15}, [
            "{hello} which {item} would you recommend?|{hello}你推荐哪款{item}？",
            "{hello} I would like a cheaper {item} {why}|{hello}我想要便宜一点的{item}",
        ], 1800),
    },
    {
        "hello": ["Hi,|你好，", "Hello there,|您好，", "Good morning.|早上好，", "Quick question:|问一下，", "|"],
        "item": ["mug|杯子", "kettle|水壶", "lamp|台灯", "jacket|外套", "backpack|背包"],
        "why": ["as it broke|坏了", "since mine is too small|太小了", "because of the colour|颜色不好看", "|"],
    },
)  # fmt: skip


@dataclass
class Behaviour:
    """What the agent will do for one question. A drift edits it."""

    label: str
    plan: dict[str, float]
    step: str
    context: float = 1.0
    slowness: float = 1.0
    failure: float = 0.02
    repeats: int = 0
    model: str = "gpt-4o-2024-08-06"
    result: dict = field(default_factory=lambda: {"rows": 3})


@dataclass
class Drift:
    """`apply` takes the behaviour, the number of affected traces so far, and the generator."""

    apply: Callable[[Behaviour, int, random.Random], object]
    signals: tuple[str, ...]
    everywhere: bool = False


def _skipping(chance: Callable[[int], float]) -> Callable:
    return lambda it, n, rng: it.step in it.plan and it.plan.update({it.step: it.plan[it.step] - chance(n)})


def _swap(it: Behaviour, n: int, rng: random.Random) -> None:
    if rng.random() < 0.5:
        it.plan = {"read_cache" if tool == "run_sql" else tool: chance for tool, chance in it.plan.items()}


DRIFTS = {
    "skip rate 5% to 45%": Drift(_skipping(lambda n: 0.4), ("tool:check_result",)),
    "the same over 300 traces": Drift(_skipping(lambda n: 0.4 * min(n / 300, 1)), ("tool:check_result",)),
    "two extra steps in half the traces": Drift(
        lambda it, n, rng: setattr(it, "repeats", rng.random() < 0.5), ("steps", "sequence:")
    ),
    "a tool swapped in half the traces": Drift(_swap, ("tool:run_sql", "tool:read_cache")),
    "context growing 1% a trace": Drift(lambda it, n, rng: setattr(it, "context", 1 + n / 100), ("context",)),
    "skip rate up 40 points in all intents": Drift(_skipping(lambda n: 0.4), ("tool:check_result",), everywhere=True),
}
HELD_OUT = {
    "steps in reverse order in half the traces": Drift(
        lambda it, n, rng: rng.random() < 0.5 and setattr(it, "plan", dict(reversed(it.plan.items()))), ("sequence:",)
    ),
    "context cut by a third": Drift(lambda it, n, rng: setattr(it, "context", 2 / 3), ("context",)),
}
DRIFTS |= HELD_OUT


def _new_model(it: Behaviour, n: int, rng: random.Random) -> None:
    it.model, it.result, it.plan[it.step] = "gpt-4o-2024-11-20", {"data": [3]}, 0.3


TUNING_DRIFTS = {
    "dropped": Drift(_new_model, ("tool:verify_identity",)),
    "failing": Drift(lambda it, n, rng: setattr(it, "failure", 0.2), ("tool_errors",)),
    "new tool": Drift(lambda it, n, rng: it.plan.update(web_search=0.35), ("tool:web_search",)),
    "relabelled": Drift(lambda it, n, rng: rng.random() < 0.5 and setattr(it, "label", "advice"), ("intent:refund",)),
    "wordy": Drift(lambda it, n, rng: setattr(it, "context", 1.5), ("context",), everywhere=True),
    "slow": Drift(lambda it, n, rng: setattr(it, "slowness", 5), ("latency",)),
}


class Traffic:
    """The other intents' shares swing through the day and jump every 1,500 traces. Nights are 2.5 times as fast."""

    def __init__(self, world: World, seed: int, labelled=True, chinese=False, per_day=2000, steady=False) -> None:
        self.world, self.rng, self.labelled, self.steady = world, random.Random(seed), labelled, steady
        self.language, self.gap = int(chinese), DAY / per_day
        self.seconds, self.made = self.rng.uniform(0, DAY), 0
        self._phases = {name: self.rng.uniform(0, math.tau) for name in world.intents}
        self._jumps, self._shares = dict.fromkeys(world.intents, 1.0), []

    def next_intent(self) -> str:
        """Moves the clock on."""
        rng, world = self.rng, self.world
        if self.made % 1500 == 0 and not self.steady:
            self._jumps = {name: rng.lognormvariate(0, 0.7) for name in world.intents}
        if self.made % 20 == 0:
            swing = 0 if self.steady else 0.6
            weights = {
                name: each.share * self._jumps[name] * math.exp(swing * math.sin(self._angle() + self._phases[name]))
                for name, each in world.intents.items()
                if name != world.target
            }
            fixed = world.intents[world.target].share
            self._shares = [weights.get(name, sum(weights.values()) * fixed / (1 - fixed)) for name in world.intents]
        self.made += 1
        self.seconds += rng.expovariate(1 / self.gap)
        return rng.choices(list(world.intents), self._shares)[0]

    def _angle(self) -> float:
        return self.seconds / DAY * math.tau

    @property
    def time_ns(self) -> int:
        return START_NS + int(self.seconds * 1e9)

    @property
    def load(self) -> float:
        return 2.5 if 8.5 <= self.seconds / 3600 % 24 < 20.5 and not self.steady else 1.0

    def traces(self, stable: int, drifted: int = 0, drift: Drift | None = None) -> Iterator[tuple[Trace, str]]:
        """Each with its true intent."""
        affected = 0
        for number in range(stable + drifted):
            name = self.next_intent()
            behaviour = Behaviour(name, dict(self.world.intents[name].plan), self.world.step)
            if drift and number >= stable and (drift.everywhere or name == self.world.target):
                drift.apply(behaviour, affected := affected + 1, self.rng)
            yield self.trace(name, behaviour), name

    def trace(self, name: str, it: Behaviour) -> Trace:
        rng, intent = self.rng, self.world.intents[name]
        slots = {key: rng.choice(values).split("|")[self.language] for key, values in self.world.slots.items()}
        question = rng.choice(intent.questions).split("|")[self.language].format(**slots).strip()
        tools = [tool for tool, chance in it.plan.items() if rng.random() < chance]
        tools[1:1] = tools[1:2] * (it.repeats + (rng.random() < 0.08))
        labels = {"agent": self.world.name} | ({"intent": it.label} if self.labelled else {})
        root = Span("0", "answer", "agent", start_ns=self.time_ns, input=question, output="Done.", labels=labels)
        spans, now, tokens = [root], root.start_ns, intent.tokens * it.context * rng.lognormvariate(0, 0.25)
        for tool in [*tools, None]:
            end = now + int(6e8 * self.load * it.slowness * rng.lognormvariate(0, 0.5))
            tokens *= 1.06
            usage = Usage(int(tokens), rng.randint(20, 90), cost=tokens * 2.5e-6)
            prompt = (Message("system", "Help the user."),) if len(spans) == 1 else ()
            spans.append(
                Span(str(len(spans)), "chat", "model", "0", now, end, model=it.model, prompt=prompt, usage=usage)
            )
            now = end + 10**7
            if tool:
                error = "timed out" if rng.random() < it.failure else None
                spans.append(Span(str(len(spans)), tool, "tool", "0", end, now, {"q": 1}, it.result, error))
        root.end_ns = now
        return Trace(f"{rng.getrandbits(128):032x}", spans)


def stable_observations(traffic: Traffic, count: int, measure: Callable, pool: int = 2500) -> Iterator:
    """Millions of traces are too slow to build, so each intent's are drawn from a pool of measured ones."""
    rng, world, steady = traffic.rng, traffic.world, Traffic(traffic.world, 0, steady=True)
    steady.rng, steady.labelled, steady.language = rng, traffic.labelled, traffic.language
    pools = {
        name: [measure(steady.trace(name, Behaviour(name, intent.plan, world.step))) for _ in range(pool)]
        for name, intent in world.intents.items()
    }
    for number in range(count):
        drawn = rng.choice(pools[traffic.next_intent()])
        values = drawn.values | {"latency": drawn.values["latency"] * traffic.load}
        yield replace(drawn, trace_id=str(number), time_ns=traffic.time_ns, values=values)
