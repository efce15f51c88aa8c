import { TriangleAlert, Workflow } from 'lucide-react';
import { Link } from 'react-router';
import { useFlows } from '../api/queries.js';
import { flowLink } from '../shell/url.js';
import { count } from '../ui/format.js';
import { PageHeading } from '../ui/page.js';
import { Empty, Loaded } from '../ui/states.js';

export const FlowsPage = () => (
  <>
    <PageHeading title="Flows" below="The flows that this app has loaded." />
    <Loaded query={useFlows()}>
      {({ flows }) =>
        flows.length === 0 ? (
          <Empty title="No flows">Add a YAML file to the app’s flows folder, and restart it.</Empty>
        ) : (
          <ul className="tiles">
            {flows.map(({ name, description, stepCount, findingCount }) => (
              <li key={name} className="card">
                <h2>
                  <Workflow />
                  <Link className="cover" to={flowLink(name)}>
                    {name}
                  </Link>
                </h2>
                <p className="muted">{description}</p>
                <div className="row">
                  <span className="badge neutral">{count(stepCount, 'step')}</span>
                  {findingCount > 0 && (
                    <span className="badge warn">
                      <TriangleAlert /> {count(findingCount, 'finding')}
                    </span>
                  )}
                </div>
              </li>
            ))}
          </ul>
        )
      }
    </Loaded>
  </>
);
