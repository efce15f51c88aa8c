import { Injectable } from '@nestjs/common';
import { describeValue } from '../../libs/core/src/internal.js';
import { MethodLabels } from '../method-labels.js';
import { refuseUnknownKeys } from '../module/options.js';

export interface OperationOptions {
  /** What flows call it. Default: the method's name. */
  readonly name?: string;
}

const STEP_MODULE = 'bareflow:StepModule';
export const operationLabels = new MethodLabels<{ readonly name: string }>('Operation');

export function requireName(decorator: string, name: unknown): string {
  if (typeof name === 'string' && name.trim() !== '') return name;
  throw new TypeError(
    `@${decorator} needs a name that is not blank, but got ${describeValue(name)}`,
  );
}

/** Makes a class injectable, and lets flows name it as a step's `module`. */
export function StepModule(name: string): ClassDecorator {
  requireName('StepModule', name);
  return (target) => {
    Reflect.defineMetadata(STEP_MODULE, name, target.prototype);
    // A bare Injectable() would wipe the scope set by an @Injectable below, or on a base class.
    Injectable(Reflect.getMetadata('scope:options', target))(target);
  };
}

export const stepModuleNameOf = (prototype: object): string | undefined =>
  Reflect.getMetadata(STEP_MODULE, prototype);

/** Lets flows call a method, as `method(input, call)`. No other method can be called. */
export function Operation(options: OperationOptions = {}): MethodDecorator & PropertyDecorator {
  refuseUnknownKeys('@Operation', options, ['name']);
  return (target: object, key: string | symbol) => {
    const name = requireName('Operation', options.name ?? key);
    // The object that holds the operations would pass for a promise.
    if (name === 'then') throw new TypeError('An operation cannot be named "then"');
    operationLabels.add(target, key, { name });
  };
}
