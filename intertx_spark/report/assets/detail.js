"use strict";
// The panel of the chosen rule.

function rate(label, share, own) {
  if (share == null) return [];
  const meter = element("div", own ? "meter own" : "meter", styled(element("i"), { width: `${100 * share}%` }));
  return [element("div", "rate", label, element("b", "", percent(share))), meter];
}

const heldText = (freq, trials) => `Held ${count(freq)} of ${count(trials)} times`;

function inTraining(rule) {
  const held = heldText(rule.freq, rule.antecedent_freq);
  const plain = run.weighted ? rate(`${held}, each counted once`, rule.freq / rule.antecedent_freq) : [];
  return element(
    "div",
    "rates",
    element("b", "", "In the training data"),
    ...rate(run.weighted ? "Confidence, by weight" : held, rule.confidence, true),
    ...rate("Baseline: what is usual", rule.baseline),
    ...rate(`Base rate${run.weighted ? ", by weight" : ""}: the outcome, regardless`, rule.consequent_support),
    ...plain,
  );
}

function inHeldOut(rule) {
  const verdict = rule.q_value == null ? "Not tested, so not certified."
    : `${rule.certified ? "Certified" : "Not certified"} (q ${rule.q_text}).`;
  return element(
    "div",
    "rates",
    element("b", "", run.weighted ? "In held-out data, without weights" : "In held-out data"),
    element("div", rule.certified ? "good" : "", verdict, rule.prediction_rate == null ? " Its conditions never arose." : ""),
    ...rate(heldText(rule.test_freq, rule.test_antecedent_freq), rule.prediction_rate, true),
    ...rate("Baseline", rule.test_baseline),
    ...rate("Base rate", rule.test_base_rate),
    ...rate("Persistence: the outcome follows itself", rule.persistence_rate),
  );
}

function ruleDetail(rule) {
  if (!rule) return [element("p", "caption", "No rule is chosen.")];
  return [
    element("h2", "", `Rule ${count(rule.rank)}`),
    ruleSentence(rule),
    run.timed ? timeline(rule.items) : element("div", "", ...(dimensions.length ? rule.items.map(entry) : [])),
    dimensions.length ? maps(rule.items) : "",
    inTraining(rule),
    run.tested ? inHeldOut(rule) : "",
  ];
}
