import { useLayoutEffect, useRef, useState } from 'react';
import { formatScore, type Submission } from './data.js';

const HEIGHT = 260;
const MARGIN = { top: 12, right: 16, bottom: 42, left: 44 };
const SCORES = [0, 25, 50, 75, 100];
const MIN_TICK_GAP = 36;

// Five colours and four shapes, so that colour alone never tells two teams apart.
const COLOURS = 5;
const SHAPES = [
  'M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0 -9 0',
  'M-4 -4h8v8h-8z',
  'M0 -5.5l5.5 9.5h-11z',
  'M0 -5.5l5.5 5.5l-5.5 5.5l-5.5 -5.5z',
];
const seriesOf = (order: number) => `series series-${order % COLOURS}`;
const shapeOf = (order: number) => SHAPES[order % SHAPES.length];

export const TeamLabel = ({ teamOrder, teamName }: { teamOrder: number; teamName: string }) => (
  <span className="team-label">
    <svg viewBox="-8 -8 16 16" className={seriesOf(teamOrder)} aria-hidden="true">
      <path d={shapeOf(teamOrder)} />
    </svg>
    {teamName}
  </span>
);

/** The drawing is made at its real width, so that its text keeps one size. */
function useWidth() {
  const ref = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry!.contentRect.width));
    observer.observe(ref.current!);
    return () => observer.disconnect();
  }, []);
  return { ref, width };
}

/** `rounds` is in the order of the rounds, and is not empty. */
export function ScoreChart({ rounds }: { rounds: readonly Submission[] }) {
  const { ref, width } = useWidth();
  const numbers = [...new Set(rounds.map(({ round }) => round))];
  const teams = [...new Set(rounds.map(({ teamId }) => teamId))].map((id) =>
    rounds.filter(({ teamId }) => teamId === id),
  );
  const band = Math.max(width - MARGIN.left - MARGIN.right, 1) / numbers.length;
  const x = (round: number) => MARGIN.left + (numbers.indexOf(round) + 0.5) * band;
  const y = (score: number) =>
    MARGIN.top + (1 - score / 100) * (HEIGHT - MARGIN.top - MARGIN.bottom);
  const ticks = numbers.filter((_, index) => index % Math.ceil(MIN_TICK_GAP / band) === 0);
  const descriptions = teams.map((own) => {
    const scores = own.map(({ round, score }) => `${formatScore(score)} in round ${round}`);
    return `${own[0]!.teamName}: ${scores.join(', ')}.`;
  });

  return (
    <div className="padded" ref={ref}>
      <svg className="chart" role="img" aria-label={`Score by round. ${descriptions.join(' ')}`}>
        {SCORES.map((score) => (
          <g key={score}>
            <line x1={MARGIN.left} x2={width - MARGIN.right} y1={y(score)} y2={y(score)} />
            <text x={MARGIN.left - 10} y={y(score) + 4} textAnchor="end">
              {score}
            </text>
          </g>
        ))}
        {ticks.map((round) => (
          <text key={round} x={x(round)} y={y(0) + 18} textAnchor="middle">
            {round}
          </text>
        ))}
        <text x={MARGIN.left + (band * numbers.length) / 2} y={HEIGHT - 4} textAnchor="middle">
          Round
        </text>
        {teams.map((own) => (
          <g key={own[0]!.teamId} className={seriesOf(own[0]!.teamOrder)}>
            <polyline points={own.map(({ round, score }) => `${x(round)},${y(score)}`).join(' ')} />
            {own.map(({ teamOrder, teamName, round, score }) => (
              <path
                key={round}
                d={shapeOf(teamOrder)}
                transform={`translate(${x(round)} ${y(score)})`}
              >
                <title>{`${teamName}, round ${round}: ${formatScore(score)}`}</title>
              </path>
            ))}
          </g>
        ))}
      </svg>
      <ul className="legend" aria-hidden="true">
        {teams.map(([first]) => (
          <li key={first!.teamId}>
            <TeamLabel teamOrder={first!.teamOrder} teamName={first!.teamName} />
          </li>
        ))}
      </ul>
    </div>
  );
}
