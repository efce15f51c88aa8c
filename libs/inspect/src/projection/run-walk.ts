import { matchingEntry, segmentsOf, withoutIndexes } from '../../../core/src/internal.js';
import type { CatchEntry, CompiledFlow, Handlers, StepNode } from '../../../core/src/internal.js';
import type { PathState, State } from './path-state.js';
import { findWinners } from './race-winner.js';
import type { Attempt } from './timeline.js';
import { failuresIn, hasEndedBadly, type Visit } from './visit.js';

const OPEN_STATES: readonly State[] = ['parked', 'running', 'waiting'];

const isBlock = ({ kind, children }: StepNode) => kind === 'subFlow' || children.length > 0;

/** The number of segments in the path of the block whose steps have this prefix. */
const depthOf = (prefix: string): number => segmentsOf(prefix).length;

function showAs(state: State, depth: number, paths: readonly PathState[]): void {
  for (const { seenFrom } of paths) seenFrom[depth] = state;
}

/** Marks errors after which the run went on. Their steps stay failed, and the blocks around do not. */
function settle(depth: number, failures: readonly PathState[]): void {
  showAs('continued', depth, failures);
  for (const each of failures) each.isSettled = true;
}

/**
 * An attempt does not say whether a `catch` took its error or whether its race was lost, and an
 * archive cannot be replayed to find out. So this follows the flow along the attempts, by the engine's
 * rules, and corrects the states that those have given their steps.
 */
export class RunWalk {
  /** By path, without compensations. */
  private readonly attempts = new Map<string, Attempt[]>();
  /** By the path of a block: the prefix of its steps, or that of each item or round. */
  private readonly prefixes = new Map<string, Set<string>>();
  /** The paths that the errors of losers quote. */
  private readonly namedWinners = new Set<string | undefined>();
  /** The entries that enclose the step being visited, within its own flow. */
  private enclosing: readonly CatchEntry[] = [];

  constructor(
    private readonly states: ReadonlyMap<string, PathState>,
    attempts: readonly Attempt[],
    private readonly isOrdered: boolean,
  ) {
    for (const attempt of attempts) {
      const { kind, path, outcome } = attempt;
      if (kind === 'undo') continue;
      if (!this.attempts.get(path)?.push(attempt)) this.attempts.set(path, [attempt]);
      const { error } = outcome;
      if (error?.code === 'RACE_LOST') this.namedWinners.add(/"(.*)"/s.exec(error.message)?.[1]);
    }
    for (const path of states.keys()) {
      let prefix = '';
      for (const segment of segmentsOf(path).slice(0, -1)) {
        const block = prefix + withoutIndexes(segment);
        prefix += `${segment}/`;
        this.prefixes.set(block, (this.prefixes.get(block) ?? new Set<string>()).add(prefix));
      }
    }
  }

  walk(flow: CompiledFlow, prefix = ''): Visit {
    const depth = depthOf(prefix);
    let steps = this.within(flow.catch ?? [], () => this.sequence(flow.steps, prefix));
    const isOwnDeadline =
      steps.error?.code === 'FLOW_TIMEOUT' && steps.error.message.includes(`"${flow.name}"`);
    const timedOut = steps.result === 'stopped' && isOwnDeadline;
    steps = timedOut ? { ...steps, result: 'failed' } : this.catchOf(flow, steps, prefix, depth);
    const ended = this.finallyOf(flow, steps, prefix);
    return ended.result === 'exited' ? { ...ended, result: 'succeeded' } : ended;
  }

  private within(entries: readonly CatchEntry[], visit: () => Visit): Visit {
    const outer = this.enclosing;
    this.enclosing = entries;
    const visited = visit();
    this.enclosing = outer;
    return visited;
  }

  private sequence(nodes: readonly StepNode[], prefix: string): Visit {
    const visits = nodes.map((node) => this.finallyOf(node, this.step(node, prefix), prefix));
    const reached = visits.findLastIndex(({ paths }) => paths.length > 0);
    const end = visits[reached];
    if (end && end.result !== 'succeeded' && end.result !== 'skipped')
      return this.join(end, visits);
    // A block can end without a trace entry, and no other step can.
    const isCutShort = nodes.slice(reached + 1).some((node) => !isBlock(node));
    return this.join({ result: isCutShort ? 'stopped' : 'succeeded' }, visits);
  }

  /** A step up to its `finally`. */
  private step(node: StepNode, prefix: string): Visit {
    const path = prefix + node.segment;
    const depth = depthOf(prefix);
    const body = this.within([...this.enclosing, ...(node.catch ?? [])], () =>
      this.body(node, path),
    );
    const visit = this.catchOf(node, body, prefix, depth + 1);
    if (visit.result !== 'failed' || node.onError?.action !== 'CONTINUE') return visit;
    const givesWay =
      node.onError.inherited && visit.error && matchingEntry(this.enclosing, visit.error);
    if (givesWay) return visit;
    const own = this.states.get(path);
    if (own?.state === 'failed' && visit.error?.code !== 'FALLBACK_FAILED') own.state = 'continued';
    settle(depth, failuresIn(visit));
    return { ...visit, result: 'succeeded', error: null };
  }

  private body(node: StepNode, path: string): Visit {
    const own = this.states.get(path);
    const attempts = this.attempts.get(path) ?? [];
    const inside = this.inside(node, path);
    const visits = [inside, { paths: own ? [own] : [], last: attempts.at(-1) }];
    // An entry after this one is that of an `onError` which followed a handler.
    const decisive = attempts.find(
      ({ setAside, outcome: { decision } }) =>
        !setAside && (decision === 'proceed' || decision === 'fail'),
    )?.outcome;
    if (decisive?.decision === 'fail')
      return this.join({ result: 'failed', error: decisive.error }, visits);
    if (decisive) {
      for (const each of failuresIn(inside)) each.isSettled = true;
      const leaves = node.kind === 'exit' || node.kind === 'continueAs';
      const result = decisive.skipped ? 'skipped' : leaves ? 'exited' : 'succeeded';
      return this.join({ result }, visits);
    }
    if (isBlock(node)) return this.join(inside, visits);
    const isOpen = own && OPEN_STATES.includes(own.state);
    const { decision, error } = attempts.at(-1)?.outcome ?? {};
    return this.join(
      { result: isOpen ? 'open' : 'stopped', error: decision === 'interrupted' ? error : null },
      visits,
    );
  }

  private inside(node: StepNode, path: string): Visit {
    const prefixes = [...(this.prefixes.get(path) ?? [])].sort(
      (one, other) => one.length - other.length || (one < other ? -1 : 1),
    );
    const [prefix] = prefixes;
    if (prefix === undefined) return this.join({ result: 'succeeded' }, []);
    if (node.kind === 'race') return this.race(node.alternatives, prefix);
    if (node.kind === 'subFlow') return this.within([], () => this.walk(node.target()!, prefix));

    const lists =
      node.kind === 'parallel'
        ? node.branches.map((branch) => [branch])
        : node.children.map(({ steps }) => steps);
    const visits = prefixes
      .flatMap((each) => lists.map((steps) => this.sequence(steps, each)))
      .filter(({ paths }) => paths.length > 0 || node.kind === 'parallel');
    const isConcurrent = node.kind === 'parallel' || node.kind === 'forEach';
    const first = (wanted: Visit['result']) => visits.find(({ result }) => result === wanted);
    const stoppedBy = visits.find(({ result, error }) => result === 'stopped' && error);
    const end = isConcurrent
      ? (first('open') ?? first('failed') ?? stoppedBy ?? first('stopped'))
      : visits.at(-1);
    return this.join(end ?? { result: 'succeeded' }, visits);
  }

  private race(nodes: readonly StepNode[], prefix: string): Visit {
    const depth = depthOf(prefix);
    const alternatives = nodes.map((node) => {
      const visit = this.step(node, prefix);
      const thenSteps = this.sequence(node.thenSteps ?? [], prefix);
      const path = prefix + node.segment;
      return { node, path, visit, thenSteps, reachedThen: thenSteps.paths.length > 0 };
    });
    const winners = findWinners(
      alternatives,
      (path) => this.namedWinners.has(path),
      this.isOrdered,
    );
    const ends = alternatives.map((each) => {
      const { node, path, visit, thenSteps } = each;
      const isWinner = winners.includes(each);
      if (winners.length === 0 || isWinner || visit.result === 'skipped') {
        const end = this.finallyOf(node, visit, prefix);
        const goesOn = each.reachedThen || (isWinner && end.result === 'succeeded');
        return goesOn ? this.join(thenSteps, [end, thenSteps]) : end;
      }
      this.lose(path, visit, depth + 1);
      const end = this.finallyOf(node, { ...visit, result: 'stopped' }, prefix);
      showAs('succeeded', depth, end.paths);
      return end;
    });
    const end =
      ends.find(({ result }) => result === 'open') ??
      ends[alternatives.indexOf(winners[0]!)] ??
      ends.find(({ result, error }) => result === 'stopped' && error) ??
      ends.find(({ result }) => result !== 'skipped');
    return this.join(end ?? { result: 'succeeded' }, ends);
  }

  private lose(path: string, visit: Visit, depth: number): void {
    for (const each of failuresIn(visit)) each.state = 'lost';
    const own = this.states.get(path);
    if (own && ['succeeded', 'continued', 'handled'].includes(own.state)) own.state = 'lost';
    showAs(
      'lost',
      depth,
      visit.paths.filter(({ step }) => step.startsWith(`${withoutIndexes(path)}/`)),
    );
  }

  /** `depth` is that of the step or flow that has the entries, and `prefix` that of their steps. */
  private catchOf({ catch: entries }: Handlers, body: Visit, prefix: string, depth: number): Visit {
    if (!entries) return body;
    const handlers = entries.map((entry) => ({ entry, visit: this.sequence(entry.steps, prefix) }));
    const matching = body.result === 'failed' && body.error && matchingEntry(entries, body.error);
    const taken =
      handlers.find(({ visit }) => visit.paths.length > 0) ??
      handlers.find(({ entry }) => entry === matching && entry.action !== 'park');
    if (!taken) return body;

    const { entry, visit } = taken;
    const visits = [body, visit];
    if (hasEndedBadly(visit)) return this.join(visit, visits);
    if (entry.action === 'rethrow' && visit.result === 'succeeded') {
      return this.join({ result: 'failed', error: body.error }, visits);
    }
    if (entry.action === 'handle' || visit.result === 'exited') {
      for (const each of failuresIn(body)) each.state = 'handled';
      showAs('handled', depth, body.paths);
      showAs('handled', depthOf(prefix), body.paths);
    }
    return this.join(visit, visits);
  }

  private finallyOf({ finally: steps }: Handlers, before: Visit, prefix: string): Visit {
    const visit = steps && this.sequence(steps, prefix);
    if (!visit || visit.paths.length === 0) return before;
    const isListed = visit.result === 'failed' && hasEndedBadly(before);
    if (isListed) settle(depthOf(prefix), failuresIn(visit));
    return this.join(isListed || visit.result === 'succeeded' ? before : visit, [before, visit]);
  }

  private join(
    { result, error }: Pick<Visit, 'result' | 'error'>,
    visits: readonly Pick<Visit, 'paths' | 'last'>[],
  ): Visit {
    const position = ({ seq, outcome }: Attempt) => (this.isOrdered ? seq : outcome.endTime);
    let last: Attempt | undefined;
    for (const each of visits) {
      if (each.last && (!last || position(each.last) >= position(last))) last = each.last;
    }
    return { result, error, paths: visits.flatMap(({ paths }) => paths), last };
  }
}
