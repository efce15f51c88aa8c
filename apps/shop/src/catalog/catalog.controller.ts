import { Controller, Get } from '@nestjs/common';
import { CatalogSteps } from './catalog.steps.js';

@Controller('catalog')
export class CatalogController {
  constructor(private readonly catalog: CatalogSteps) {}

  @Get()
  list() {
    return this.catalog.list();
  }
}
