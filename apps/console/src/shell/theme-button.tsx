import { Moon, Sun, SunMoon } from 'lucide-react';
import { useLayoutEffect, useState } from 'react';

const KEY = 'bareflow.theme';
const THEMES = {
  system: { Icon: SunMoon, next: 'dark' },
  dark: { Icon: Moon, next: 'light' },
  light: { Icon: Sun, next: 'system' },
} as const;
type Theme = keyof typeof THEMES;

/** A browser may forbid storage. The choice then lasts as long as the page. */
function withStorage<Value>(use: (storage: Storage) => Value): Value | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

export function ThemeButton() {
  const [theme, setTheme] = useState<Theme>(() => {
    const stored = withStorage((storage) => storage.getItem(KEY));
    return stored === 'dark' || stored === 'light' ? stored : 'system';
  });
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);

  const { Icon, next } = THEMES[theme];
  const label = `Theme: ${theme}. Switch to ${next}`;
  const change = () => {
    withStorage((storage) => storage.setItem(KEY, next));
    setTheme(next);
  };
  return (
    <button className="button quiet" aria-label={label} title={label} onClick={change}>
      <Icon />
    </button>
  );
}
