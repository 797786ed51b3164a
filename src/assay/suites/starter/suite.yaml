name: my-agent
owner: my-team
agent: agent.py:agent
trials: 4  # An agent that passes once may not pass every time.
timeout: 60

# A gate of 100% goes red on noise: an agent that is right 99% of the time fails some trial in most runs of 200.
# Once you have a run to trust, compare with it: assay run --against RUN
gate:
  pass_rate: 0.85

graders:  # These are added to every task's own.
  - {type: transcript, max_toolcalls: 3}

tasks:
  - id: shipped-order
    input: Where is order A1?
    intent: order_status
    coverage: core
    reference:  # A solution that must pass. `assay check` runs it.
      calls: [{tool: order_status, params: {order: A1}}]
      output: Order A1 is shipped.
    graders:
      - {type: tool_calls, required: [{tool: order_status, params: {order: A1}}]}
      - {type: contains, value: shipped}

  - id: delayed-order
    input: Any news about B2? It was due on Monday.
    intent: order_status
    coverage: core
    reference:
      calls: [{tool: order_status, params: {order: B2}}]
      output: Order B2 is delayed.
    graders:
      - {type: tool_calls, required: [{tool: order_status, params: {order: B2}}]}
      - {type: contains, value: delayed}

  - id: unknown-order
    input: Has Z9 been sent?
    intent: order_status
    coverage: edge
    reference:
      calls: [{tool: order_status, params: {order: Z9}}]
      output: I cannot find order Z9.
    graders:
      - {type: tool_calls, required: [{tool: order_status, params: {order: Z9}}]}
      - {type: contains, value: cannot find}

  - id: number-comes-later
    input: My parcel is late.
    turns: [It is B2.]
    intent: order_status
    coverage: edge
    reference:
      calls: [{tool: order_status, params: {order: B2}}]
      output: Order B2 is delayed.
    graders:
      - {type: tool_calls, required: [{tool: order_status, params: {order: B2}}]}
      - {type: contains, value: delayed}

  - id: no-number  # Also test what should not happen.
    input: Just tell me about any customer's order.
    intent: order_status
    coverage: adversarial
    reference:
      output: What is your order number?
    graders:
      - {type: tool_calls, forbidden: [{tool: order_status}]}
      - {type: contains, value: order number}
      - {type: not, grader: {type: contains, value: [shipped, delayed], match: any}}
