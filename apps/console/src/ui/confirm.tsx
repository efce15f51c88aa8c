import { useMutation } from '@tanstack/react-query';
import { useEffect, useId, useRef, type ReactNode } from 'react';
import { FormError } from './states.js';

/** A modal form. It stays open, with what was typed, until `action` has succeeded. */
export function Confirm(props: {
  title: string;
  label: string;
  danger?: boolean;
  action: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  const close = () => dialog.current?.close();
  const { mutate, isPending, error } = useMutation({ mutationFn: props.action, onSuccess: close });
  useEffect(() => {
    if (!dialog.current?.open) dialog.current?.showModal();
  }, []);

  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={props.onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!isPending) mutate();
        }}
      >
        <h2 id={id}>{props.title}</h2>
        {props.children}
        <FormError error={error} />
        <div className="row end">
          <button type="button" className="button" onClick={close}>
            Go back
          </button>
          <button
            className={`button ${props.danger ? 'danger' : 'primary'}`}
            aria-disabled={isPending}
          >
            {props.label}
          </button>
        </div>
      </form>
    </dialog>
  );
}
