// Compares a released type with its successor. Assignability alone would miss a lost optional member
// and a method's narrowed parameter, and would refuse every class that has a private member. So the
// package's own types are taken apart here, and the compiler judges the parts.
import ts from 'typescript';
import { isOwnFile } from './declarations.js';

const { ModifierFlags, ObjectFlags, SignatureKind, SymbolFlags, TypeFlags } = ts;

/** Users supply the value, so the new type must accept all that the released one did. */
export const INPUT = 'input';
/** Users receive the value, so the new type must promise all that the released one did. */
export const OUTPUT = 'output';
const opposite = (direction) => (direction === INPUT ? OUTPUT : INPUT);

/** A problem is a `cause`, and the `path` to it from the type that was compared. */
const problem = (message, path = '') => [{ path, cause: { message } }];
const under = (step, problems) => problems.map(({ path, cause }) => ({ path: step + path, cause }));
const fewest = (lists) => lists.reduce((best, list) => (list.length < best.length ? list : best));
const onePerCause = (problems) => [...new Map(problems.map((each) => [each.cause, each])).values()];

const alternativesOf = (type) => (type.isUnion() ? type.types : [type]);
const isObject = (type) =>
  type.isIntersection()
    ? type.types.every((part) => part.flags & (TypeFlags.Object | TypeFlags.NonPrimitive))
    : Boolean(type.flags & TypeFlags.Object);
const isGeneric = (type) => Boolean(type.flags & TypeFlags.InstantiableNonPrimitive);
const isOptional = (symbol) => Boolean(symbol.flags & SymbolFlags.Optional);
const isInstance = (type) => Boolean((type.target ?? type).objectFlags & ObjectFlags.Class);
const has = (node, modifier) => Boolean(node && ts.getCombinedModifierFlags(node) & modifier);
const isReadonly = (symbol) => has(symbol.valueDeclaration, ModifierFlags.Readonly);
const isPublic = (node) =>
  !has(node, ModifierFlags.NonPublicAccessibilityModifier) &&
  !(node?.name && ts.isPrivateIdentifier(node.name));

/** A class or interface of TypeScript's library or of a dependency, such as `Promise<T>`. */
const isForeign = (type) =>
  Boolean(type.symbol?.flags & (SymbolFlags.Class | SymbolFlags.Interface)) &&
  !type.symbol.declarations.some((node) => isOwnFile(node.getSourceFile()));
const isOwnObject = (type) => isObject(type) && !isForeign(type);

/** Users may write type arguments, so a declaration must take as many and as few as it did. */
export function compareTypeParameters(wasDeclared, nowDeclared) {
  const [before, after] = [wasDeclared, nowDeclared].map((node) => node?.typeParameters ?? []);
  const required = (parameters) => parameters.filter((each) => !each.default).length;
  if (after.length < before.length) return problem('has lost a type parameter');
  // Where there were none, the arguments of a call are inferred.
  if (before.length === 0 && ts.isFunctionLike(wasDeclared)) return [];
  return required(after) > required(before) ? problem('needs more type arguments') : [];
}

export class TypeComparer {
  #checker;
  #exportedTypes;
  /** By direction, then released type, then new type. */
  #results = { [INPUT]: new Map(), [OUTPUT]: new Map() };

  constructor(checker, exportedTypes) {
    this.#checker = checker;
    this.#exportedTypes = exportedTypes;
  }

  /** The directions in which a released type has been compared so far, or both if in none. */
  directionsOf(type) {
    const met = [INPUT, OUTPUT].filter((direction) => this.#results[direction].has(type));
    return met.length > 0 ? met : [INPUT, OUTPUT];
  }

  compare(was, now, direction) {
    const results = this.#resultsFor(was, direction);
    // `Result<string>` also tells how the generic `Result<T>` is used.
    if (was.target) this.#resultsFor(was.target, direction);
    if (!results.has(now)) {
      // A recursive type that meets itself again finds no further problem there.
      results.set(now, []);
      if (was !== now) results.set(now, onePerCause(this.#types(was, now, direction)));
    }
    return results.get(now);
  }

  #resultsFor(was, direction) {
    const byType = this.#results[direction];
    if (!byType.has(was)) byType.set(was, new Map());
    return byType.get(was);
  }

  #types(was, now, direction) {
    if (isGeneric(was) || isGeneric(now)) return this.#generics(was, now, direction);
    if (was.isUnion() || now.isUnion()) return this.#unions(was, now, direction);
    if (isOwnObject(was) && isOwnObject(now) && !this.#checker.isTupleType(was)) {
      // Users get instances from a constructor, so a class may gain members wherever it is used.
      if (isInstance(was) && direction === INPUT) return this.compare(was, now, OUTPUT);
      return [
        ...this.#members(was, now, direction),
        ...this.#newDemands(was, now, direction),
        ...this.#indexes(was, now, direction),
        ...this.#overloads(was, now, direction, SignatureKind.Call),
        ...this.#overloads(was, now, direction, SignatureKind.Construct),
      ];
    }
    const [from, to] = direction === INPUT ? [was, now] : [now, was];
    if (this.#isSameContainer(from, to)) {
      const [before, after] = [was, now].map((type) => this.#checker.getTypeArguments(type));
      const step = this.#checker.isArrayType(was) ? '[]' : '';
      return before.flatMap((each, at) => under(step, this.compare(each, after[at], direction)));
    }
    const fits = to.flags & TypeFlags.Void || this.#checker.isTypeAssignableTo(from, to);
    return fits ? [] : this.#mismatch(was, now, direction);
  }

  #mismatch(was, now, direction) {
    const [before, after] = [was, now].map((type) => this.#checker.typeToString(type));
    const verb = direction === INPUT ? 'accepts' : 'promises';
    return problem(`${verb} less: it was ${before}, and is ${after}`);
  }

  #isSameContainer(from, to) {
    if (from.target && from.target === to.target) return true;
    return this.#checker.isArrayType(from) && to.symbol?.name === 'ReadonlyArray';
  }

  /** The type parameters of two declarations are unrelated, so their constraints stand in. */
  #generics(was, now, direction) {
    const boundOf = (type) => {
      if (!isGeneric(type)) return type;
      return this.#checker.getBaseConstraintOfType(type) ?? this.#checker.getUnknownType();
    };
    const lostParameter = direction === OUTPUT && was.isTypeParameter() && !isGeneric(now);
    if (lostParameter) return this.#mismatch(was, now, direction);
    return this.compare(boundOf(was), boundOf(now), direction);
  }

  /**
   * A union of several strings or several objects lists kinds of something, such as statuses or
   * events. In either direction it may gain a kind, and must keep those that it had.
   */
  #unions(was, now, direction) {
    const [before, after] = [was, now].map(alternativesOf);
    const sorts = [(type) => type.isStringLiteral(), isOwnObject];
    const listed = sorts.filter((isOfSort) => before.filter(isOfSort).length > 1);
    const isKind = (type) => listed.some((isOfSort) => isOfSort(type));

    const mismatch = this.#mismatch(was, now, direction);
    const closest = (pairs) => {
      const results = pairs.map(([a, b]) => this.compare(a, b, direction));
      if (results.some((problems) => problems.length === 0)) return [];
      // A problem inside an alternative says more than that the whole union differs.
      const inner = results.filter((problems) => problems.every(({ path }) => path !== ''));
      // The alternative that has all the same members is the counterpart, whatever differs in them.
      const alike = inner.filter((problems) => problems.every(({ path }) => !/^\.\w+$/.test(path)));
      return inner.length > 0 ? fewest(alike.length > 0 ? alike : inner) : mismatch;
    };
    const toKeep = direction === INPUT ? before : before.filter(isKind);
    const toFit = direction === INPUT ? [] : after.filter((type) => !isKind(type));
    return [
      ...toKeep.flatMap((a) => closest(after.map((b) => [a, b]))),
      ...toFit.flatMap((b) => closest(before.map((a) => [a, b]))),
    ];
  }

  #members(was, now, direction) {
    const successors = this.#publicMembersOf(now);
    return [...this.#publicMembersOf(was)].flatMap(([key, member]) => {
      const path = `.${this.#checker.symbolToString(member)}`;
      const successor = successors.get(key);
      if (!successor) return problem('is gone', path);
      if (isOptional(member) !== isOptional(successor)) {
        if (direction === INPUT && isOptional(member)) return problem('has become required', path);
        if (direction === OUTPUT && !isOptional(member))
          return problem('has become optional', path);
      }
      if (direction === OUTPUT && isReadonly(successor) && !isReadonly(member)) {
        return problem('has become readonly', path);
      }
      const [a, b] = [member, successor].map((each) => this.#checker.getTypeOfSymbol(each));
      return under(path, this.compare(a, b, direction));
    });
  }

  #publicMembersOf(type) {
    const members = type.getProperties().filter((member) => isPublic(member.valueDeclaration));
    return new Map(members.map((member) => [member.escapedName, member]));
  }

  /** New members that a user's object or subclass would have to have. */
  #newDemands(was, now, direction) {
    const known = new Set(was.getProperties().map((member) => member.escapedName));
    const isDemanded = (member) =>
      direction === INPUT || has(member.valueDeclaration, ModifierFlags.Abstract);
    return now
      .getProperties()
      .filter((member) => !known.has(member.escapedName) && !isOptional(member))
      .filter(isDemanded)
      .flatMap((member) => problem('is new and required', `.${member.name}`));
  }

  #indexes(was, now, direction) {
    const successors = this.#checker.getIndexInfosOfType(now);
    return this.#checker.getIndexInfosOfType(was).flatMap(({ keyType, type }) => {
      const path = `[${this.#checker.typeToString(keyType)}]`;
      const successor = successors.find((each) => each.keyType === keyType);
      if (!successor) return problem('is gone', path);
      return under(path, this.compare(type, successor.type, direction));
    });
  }

  #overloads(was, now, direction, kind) {
    const isConstructor = kind === SignatureKind.Construct;
    const [before, after] = [was, now].map((type) =>
      this.#checker.getSignaturesOfType(type, kind).filter((each) => isPublic(each.declaration)),
    );
    const isAbstract = (type) => has(type.symbol?.valueDeclaration, ModifierFlags.Abstract);
    if (isConstructor && isAbstract(now) && !isAbstract(was)) return problem('has become abstract');
    return before
      .filter((signature) => !(isConstructor && this.#isOnlyInjected(signature)))
      .flatMap((signature) => {
        if (after.length === 0) return problem('can no longer be called');
        return fewest(after.map((successor) => this.#signatures(signature, successor, direction)));
      });
  }

  /** Only Nest constructs a module, or a class that takes an instance of an unexported class. */
  #isOnlyInjected(constructor) {
    if (constructor.getReturnType().symbol?.name.endsWith('Module')) return true;
    return this.#parametersOf(constructor).some(
      ({ type }) => isInstance(type) && !isForeign(type) && !this.#exportedTypes.has(type),
    );
  }

  #signatures(was, now, direction) {
    const [before, after] = [was, now].map((signature) => this.#parametersOf(signature));
    const kept = before.flatMap(({ name, type, isRest }, at) => {
      const successor = after[at] ?? after.find((each) => each.isRest);
      if (!successor || (isRest && !successor.isRest)) return problem('is gone', `(${name})`);
      return under(`(${name})`, this.compare(type, successor.type, opposite(direction)));
    });
    // A function that users implement may be given more arguments than it reads.
    const demanded = after
      .filter(({ isRequired }, at) => direction === OUTPUT && isRequired && !before[at]?.isRequired)
      .flatMap(({ name }) => problem('has become required', `(${name})`));
    const result = this.compare(was.getReturnType(), now.getReturnType(), direction);
    const generics = compareTypeParameters(was.declaration, now.declaration);
    return [...generics, ...kept, ...demanded, ...under('()', result)];
  }

  /** A rest parameter that is a tuple counts as its elements. */
  #parametersOf(signature) {
    return signature.parameters.flatMap((symbol) => {
      const { name, valueDeclaration: node } = symbol;
      const type = this.#checker.getTypeOfSymbol(symbol);
      if (!node.dotDotDotToken) return { name, type, isRequired: !node.questionToken };
      if (!this.#checker.isTupleType(type)) {
        return { name, type: type.getNumberIndexType() ?? type, isRest: true };
      }
      return this.#checker.getTypeArguments(type).map((element, at) => ({
        name: type.target.labeledElementDeclarations?.[at]?.name.text ?? name,
        type: element,
        isRequired: Boolean(type.target.elementFlags[at] & ts.ElementFlags.Required),
        isRest: Boolean(type.target.elementFlags[at] & ts.ElementFlags.Variable),
      }));
    });
  }
}
