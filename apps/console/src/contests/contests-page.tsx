import { Trophy } from 'lucide-react';
import { Link } from 'react-router';
import { count } from '../ui/format.js';
import { PageHeading } from '../ui/page.js';
import { Empty, Loaded } from '../ui/states.js';
import { contestLink, useContests, type ContestList } from './data.js';

export const ContestsPage = () => (
  <>
    <PageHeading
      title="Contests"
      below="Several flows work on one task, and the best one counts."
    />
    <Loaded query={useContests<ContestList>([])}>
      {({ contests }) =>
        contests.length === 0 ? (
          <Empty title="No contests">Give ContestModule a contest, and restart the app.</Empty>
        ) : (
          <ul className="tiles">
            {contests.map(({ contest, description, teams, metrics, rounds }) => (
              <li key={contest} className="card">
                <h2>
                  <Trophy />
                  <Link className="cover" to={contestLink(contest)}>
                    {contest}
                  </Link>
                </h2>
                <p className="muted">{description}</p>
                <div className="row">
                  <span className="badge neutral">{count(teams.length, 'team')}</span>
                  <span className="badge neutral">{count(metrics.length, 'metric')}</span>
                  <span className="badge neutral">
                    At most {count(rounds?.max ?? rounds?.min ?? 1, 'round')}
                  </span>
                </div>
              </li>
            ))}
          </ul>
        )
      }
    </Loaded>
  </>
);
