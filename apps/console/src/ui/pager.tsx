import type { ReactNode } from 'react';
import { Link } from 'react-router';

/** A link that is `null` is shown as a disabled button. */
export function Pager(props: { links: Record<string, string | null>; children?: ReactNode }) {
  const links = Object.entries(props.links);
  return (
    <nav className="pager" aria-label="Pages">
      <span className="muted">{props.children}</span>
      {links.some(([, to]) => to !== null) &&
        links.map(([label, to]) =>
          to === null ? (
            <button key={label} className="button small" disabled>
              {label}
            </button>
          ) : (
            <Link key={label} className="button small" to={to}>
              {label}
            </Link>
          ),
        )}
    </nav>
  );
}
