import { Logger } from '@nestjs/common';
import type { TransformationType } from 'class-transformer';
import { setFieldExcluder } from '../../libs/core/src/internal.js';

/** The part of class-transformer's metadata that says which fields `instanceToPlain` leaves out. */
interface Metadata {
  getStrategy(type: object): 'excludeAll' | 'exposeAll' | 'none';
  getExcludedProperties(type: object, direction: TransformationType): string[];
  getExposedProperties(type: object, direction: TransformationType): string[];
}

const CLASS_TO_PLAIN = 1 as TransformationType.CLASS_TO_PLAIN;

/** Decorated as the app's classes are, to tell which copy of the metadata those write to. */
class Probe {}

/**
 * Hides the fields under `@Exclude`, if the app has class-transformer. It reads the metadata, as
 * `@nestjs/mapped-types` does: `instanceToPlain` would run the app's transforms and follow every link.
 */
export async function hideExcludedFields(): Promise<void> {
  try {
    const { Exclude } = await import('class-transformer');
    Exclude()(Probe);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code?.endsWith('MODULE_NOT_FOUND')) return;
    throw error;
  }
  const metadata = (await findMetadata('cjs')) ?? (await findMetadata('esm5'));
  if (metadata) return setFieldExcluder((instance) => excludedFields(metadata, instance));
  new Logger('BareFlow').warn(
    'Fields under @Exclude are not hidden in runs, because the metadata of class-transformer cannot be read. It needs version 0.4 or later. In a bundle, make both "class-transformer" and "class-transformer/*" external, or neither.',
  );
}

/** Each build has metadata of its own. Node loads `cjs`, and webpack bundles `esm5`. */
async function findMetadata(build: 'cjs' | 'esm5'): Promise<Metadata | undefined> {
  try {
    const { defaultMetadataStorage: metadata } = (
      build === 'cjs'
        ? // @ts-expect-error -- the package keeps this file's declarations in another folder
          await import('class-transformer/cjs/storage.js')
        : // @ts-expect-error -- as above
          await import('class-transformer/esm5/storage.js')
    ) as { defaultMetadataStorage: Metadata };
    return metadata.getStrategy(Probe) === 'excludeAll' ? metadata : undefined;
  } catch {
    // The caller warns if no build will do.
    return undefined;
  }
}

function excludedFields(metadata: Metadata, instance: object): string[] {
  const type = (Object.getPrototypeOf(instance) as object).constructor as unknown;
  if (typeof type !== 'function' || type === Object) return [];
  const excluded = metadata.getExcludedProperties(type, CLASS_TO_PLAIN);
  if (metadata.getStrategy(type) !== 'excludeAll') return excluded;
  const exposed = metadata.getExposedProperties(type, CLASS_TO_PLAIN);
  return [...excluded, ...Object.keys(instance).filter((key) => !exposed.includes(key))];
}
