import { SearchIcon } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { useNavigate } from 'react-router';
import { withQuery } from '../api/client.js';
import { useUrlState } from './url.js';

export function Search() {
  const input = useRef<HTMLInputElement>(null);
  const navigate = useNavigate();
  const { q = '' } = useUrlState().params;
  const [text, setText] = useState(q);
  useEffect(() => setText(q), [q]);

  useEffect(() => {
    const focus = (event: KeyboardEvent) => {
      if (event.key !== '/' || event.ctrlKey || event.metaKey) return;
      if (document.activeElement?.closest('input, textarea, select, dialog')) return;
      event.preventDefault();
      input.current?.focus();
      input.current?.select();
    };
    addEventListener('keydown', focus);
    return () => removeEventListener('keydown', focus);
  }, []);

  return (
    <form
      role="search"
      className="search"
      onSubmit={(event) => {
        event.preventDefault();
        void navigate(withQuery('/runs', { q: text.trim() }));
      }}
    >
      <SearchIcon />
      <input
        ref={input}
        type="search"
        aria-label="Find a run by id"
        placeholder="Find a run by id"
        spellCheck={false}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      {!text && <kbd aria-hidden>/</kbd>}
    </form>
  );
}
