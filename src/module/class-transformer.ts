import type { TransformationType } from 'class-transformer';
import { setFieldExcluder } from '../../libs/core/src/internal.js';

/** The part of class-transformer's metadata that says which fields `instanceToPlain` leaves out. */
interface Metadata {
  getStrategy(type: object): 'excludeAll' | 'exposeAll' | 'none';
  getExcludedProperties(type: object, direction: TransformationType): string[];
  getExposedProperties(type: object, direction: TransformationType): string[];
}

const CLASS_TO_PLAIN = 1 as TransformationType.CLASS_TO_PLAIN;

/**
 * Hides the fields under `@Exclude`, if the app has class-transformer. It reads the metadata, as
 * `@nestjs/mapped-types` does: `instanceToPlain` would run the app's transforms and follow every link.
 */
export async function hideExcludedFields(): Promise<void> {
  let metadata: Metadata;
  try {
    // @ts-expect-error -- the package keeps this file's declarations in another folder
    const storage = (await import('class-transformer/cjs/storage.js')) as {
      defaultMetadataStorage: Metadata;
    };
    metadata = storage.defaultMetadataStorage;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code?.endsWith('MODULE_NOT_FOUND')) return;
    throw error;
  }
  setFieldExcluder((instance) => excludedFields(metadata, instance));
}

function excludedFields(metadata: Metadata, instance: object): string[] {
  const type = (Object.getPrototypeOf(instance) as object).constructor as unknown;
  if (typeof type !== 'function' || type === Object) return [];
  const excluded = metadata.getExcludedProperties(type, CLASS_TO_PLAIN);
  if (metadata.getStrategy(type) !== 'excludeAll') return excluded;
  const exposed = metadata.getExposedProperties(type, CLASS_TO_PLAIN);
  return [...excluded, ...Object.keys(instance).filter((key) => !exposed.includes(key))];
}
