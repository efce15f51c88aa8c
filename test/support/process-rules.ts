// What `finally`, `commit` and `race` promise, checked on a run of a random flow from its trace and
// its calls alone. `calls` are in the order in which they were made.

export const newTally = () => ({
  cleanUps: 0,
  afterBadEnd: 0,
  protected: 0,
  protectedInDoubt: 0,
  protectedByBlock: 0,
  protectedBySmallStep: 0,
  lostAndUndone: 0,
});

const nameIn = (segment) => segment.replace(/\[\d+\]$/, '');
const beside = (path, name) => [...path.split('/').slice(0, -1), name].join('/');

/** For each step's name, the branches, loops and alternatives that enclose it, outermost first. */
function branchesOf(root, flows) {
  const found = new Map();
  const attached = (owner) => [
    ...(owner.catch ?? []).flatMap((entry) => entry.steps ?? []),
    ...(owner.finally ?? []),
  ];
  const visitFlow = (flow, within) =>
    [...flow.steps, ...attached(flow)].forEach((step) => visit(step, within));
  function visit(step, within) {
    found.set(step.name, within);
    const { cases = {}, default: otherwise = [] } = step.switch ?? {};
    const inside = [
      step.steps,
      step.repeat?.steps,
      ...Object.values(cases),
      otherwise,
      attached(step),
    ];
    for (const each of inside.flat()) if (each) visit(each, within);
    for (const each of step.forEach?.steps ?? [])
      visit(each, [...within, { block: step.name, name: step.name }]);
    for (const each of step.parallel ?? step.race ?? []) {
      visit(each, [...within, { block: step.name, name: each.name }]);
      for (const next of each.then ?? []) visit(next, within);
    }
    if (step.flow)
      visitFlow(
        flows.find(({ name }) => name === step.flow),
        within,
      );
  }
  visitFlow(root, []);
  return found;
}

function* checkFinally({ flow, flows, stepsByName, result, calls }, tally) {
  const begun = new Map();
  for (const { path, skipped, error } of result.trace.entries) {
    const segments = path.split('/');
    for (const [depth, segment] of segments.entries()) {
      const isOwn = depth === segments.length - 1;
      const step = stepsByName.get(nameIn(segment));
      const own = [...segments.slice(0, depth), step.name].join('/');
      const note = (at) => begun.set(at, begun.get(at) || error !== null);
      if (step.finally && !(isOwn && skipped)) note(beside(own, step.finally[0].name));
      const called = !isOwn && flows.find(({ name }) => name === step.flow);
      if (called?.finally) note(`${own}/${called.finally[0].name}`);
    }
    const step = stepsByName.get(nameIn(segments.at(-1)));
    const wrongly = skipped && step.finally && beside(path, step.finally[0].name);
    if (calls.some((call) => call.path === wrongly)) yield `finally of the skipped ${path} ran`;
  }
  if (flow.finally) begun.set(flow.finally[0].name, result.status !== 'completed');
  for (const [path, endedBadly] of begun) {
    const times = calls.filter((call) => call.path === path && call.attempt === 1).length;
    if (times !== 1) yield `finally at ${path} ran ${times} times`;
    tally.cleanUps++;
    if (endedBadly) tally.afterBadEnd++;
  }
}

/** For each step's name, the step before it in the same list of steps that run in turn. */
function predecessorsIn(flows, stepsByName) {
  const lists = [...flows, ...stepsByName.values()].flatMap((owner) => [
    owner.steps,
    owner.repeat?.steps,
    owner.forEach?.steps,
    ...Object.values(owner.switch?.cases ?? {}),
  ]);
  return new Map(lists.flatMap((list = []) => list.map(({ name }, at) => [name, list[at - 1]])));
}

const isAttempt = ({ evaluatedInput, compensation }) => evaluatedInput && !compensation;
const isSmall = (step) => step.set || step.exit || step.sleep;
const isBlock = (step) => !step.module && !step.fail && !isSmall(step);

/** Each point of no return that the run passed, with the number of trace entries before it. */
function* commitsOf({ flows, stepsByName, result: { trace } }) {
  const predecessors = predecessorsIn(flows, stepsByName);
  const blocks = new Set();
  for (const [at, { path, stepName, error, compensation, skipped }] of trace.entries.entries()) {
    if (compensation) continue;
    const step = stepsByName.get(stepName);
    const isLast = () =>
      !trace.entries.slice(at + 1).some((each) => each.path === path && isAttempt(each));
    if (step.commit && !skipped && !isBlock(step)) {
      const passed = { path, step, end: at + 1 };
      if (!error) yield { ...passed, kind: step.module ? 'protected' : 'protectedBySmallStep' };
      else if (step.module && error.kind === 'system' && isAttempt(trace.entries[at]) && isLast())
        yield { ...passed, kind: 'protectedInDoubt' };
    }
    // A block leaves no entry. One that takes no error has succeeded if the next step begins.
    const segments = path.split('/');
    for (const [depth, segment] of segments.entries()) {
      const block = predecessors.get(nameIn(segment));
      if (!block?.commit || !isBlock(block) || block.catch || block.onError) continue;
      const own = [...segments.slice(0, depth), block.name].join('/');
      if (blocks.has(own) || trace.entries.some((each) => each.path === own)) continue;
      blocks.add(own);
      // Its `finally` lies beside it, and comes after the commit.
      const isInside = (each) => [`${own}/`, `${own}[`].some((it) => each.path.startsWith(it));
      const end = trace.entries.slice(0, at).findLastIndex(isInside) + 1;
      yield { path: own, step: block, end, kind: 'protectedByBlock' };
    }
  }
}

/** Within one branch the trace is in the order of time, so it shows what came before a commit. */
function* checkCommit(run, branches, tally) {
  const { stepsByName, result, calls } = run;
  const { entries } = result.trace;
  for (const { path, step, end, kind } of commitsOf(run)) {
    const branch = branches.get(step.name).at(-1);
    const segments = path.split('/');
    const depth = branch ? segments.findIndex((each) => nameIn(each) === branch.block) + 1 : 0;
    const prefix = segments.slice(0, depth).join('/');
    const before = entries.slice(0, end);
    const covered = before.filter(
      (entry) =>
        stepsByName.get(entry.stepName).compensate &&
        !before.some((each) => each.compensation && each.path === entry.path) &&
        (!branch ||
          (entry.path.startsWith(`${prefix}/`) &&
            branches.get(entry.stepName).some(({ name }) => name === branch.name))),
    );
    if (result.status !== 'completed') tally[kind] += covered.length;
    for (const { path: undone } of covered) {
      if (calls.some((call) => call.undoes && call.path === undone))
        yield `commit at ${path}, yet ${undone} was undone`;
    }
  }
}

/** At most one `then` of a race runs, and no call is undone twice. */
function* checkRace({ stepsByName, result, calls }, tally) {
  const winners = new Map();
  const alternatives = [...stepsByName.values()].flatMap((step) => step.race ?? []);
  for (const { path, stepName, error } of result.trace.entries) {
    const winner = alternatives.find(({ then }) => then?.[0].name === stepName);
    const race = beside(path, '');
    if (winner && (winners.get(race) ?? winner) !== winner) yield `race ${race} has two winners`;
    if (winner) winners.set(race, winner);
    const isUndone = calls.some((call) => call.undoes && call.path.startsWith(race));
    if (error?.code === 'RACE_LOST' && isUndone) tally.lostAndUndone++;
  }
  const undone = calls
    .filter(({ undoes, attempt }) => undoes && attempt === 1)
    .map(({ path }) => path);
  if (new Set(undone).size < undone.length) yield 'a call was undone twice';
}

export function brokenRules(run, tally) {
  const branches = branchesOf(run.flow, run.flows);
  return [
    ...checkFinally(run, tally),
    ...checkCommit(run, branches, tally),
    ...checkRace(run, tally),
  ];
}
