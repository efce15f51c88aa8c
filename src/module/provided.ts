import type { InjectionToken, OptionalFactoryDependency, Type } from '@nestjs/common';
import type { ModuleRef, ModulesContainer } from '@nestjs/core';
import { messageOf } from '../../libs/core/src/internal.js';
import { requireMethods } from '../../libs/platform/src/internal.js';
import { followAlias, isSingleton, nameOfToken, providersOf } from '../container.js';

/** A contract as a value, or as a Nest provider without its `provide`. */
export type Provided<Contract> =
  | Contract
  | InjectionToken<Contract>
  | { readonly useValue: Contract }
  | { readonly useClass: Type<Contract> }
  | { readonly useExisting: InjectionToken }
  | {
      readonly useFactory: (...dependencies: never[]) => Contract | Promise<Contract>;
      readonly inject?: readonly (InjectionToken | OptionalFactoryDependency)[];
    };

const FORMS = ['useValue', 'useClass', 'useExisting', 'useFactory'];

export function isProvider(given: unknown): boolean {
  if (typeof given !== 'object') return ['function', 'string', 'symbol'].includes(typeof given);
  return given !== null && FORMS.some((form) => Object.hasOwn(given, form));
}

/** Turns what an option was given into an object. Nest must have made every provider by then. */
export class ContractLoader {
  constructor(
    private readonly moduleRef: ModuleRef,
    private readonly modules: ModulesContainer,
  ) {}

  async load<Contract>(
    option: string,
    given: Provided<Contract>,
    ...methods: string[]
  ): Promise<Contract> {
    let value: unknown = given;
    try {
      if (isProvider(given)) value = await this.#make(given);
    } catch (cause) {
      throw new TypeError(`The option ${option} could not be provided: ${messageOf(cause)}`, {
        cause,
      });
    }
    requireMethods(option, value, ...methods);
    return value as Contract;
  }

  async #make(given: unknown): Promise<unknown> {
    if (typeof given === 'function' && !this.#find(given))
      return this.moduleRef.create(given as Type);
    if (typeof given !== 'object') return this.#get(given);
    const {
      useValue,
      useClass,
      useExisting,
      useFactory,
      inject = [],
    } = given as {
      useValue?: unknown;
      useClass?: Type;
      useExisting?: unknown;
      useFactory?: (...dependencies: unknown[]) => unknown;
      inject?: (InjectionToken | OptionalFactoryDependency)[];
    };
    if (useClass) return this.moduleRef.create(useClass);
    if (useExisting) return this.#get(useExisting);
    if (!useFactory) return useValue;
    const dependencies = inject.map((each) => {
      if (typeof each !== 'object') return this.#get(each);
      return each.optional && !this.#find(each.token) ? undefined : this.#get(each.token);
    });
    return useFactory(...(await Promise.all(dependencies)));
  }

  #find(token: unknown) {
    return providersOf(this.modules).find((each) => each.token === token);
  }

  #get(token: unknown): unknown {
    const found = this.#find(token);
    if (!found) throw new Error(`no module provides ${nameOfToken(token)}`);
    const wrapper = followAlias(found);
    if (isSingleton(wrapper)) return wrapper.instance;
    if (wrapper.isDependencyTreeStatic())
      return this.moduleRef.resolve(wrapper.token, undefined, { strict: false });
    throw new Error(
      `${nameOfToken(token)} is request-scoped, but one instance must serve every run`,
    );
  }
}
