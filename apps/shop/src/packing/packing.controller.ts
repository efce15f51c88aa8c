import { Body, Controller, Post } from '@nestjs/common';
import { RunFlow } from 'bareflow';

@Controller('packing')
export class PackingController {
  /** The flow's `inputSchema` checks the body, and its one step is the contest. */
  @Post()
  @RunFlow('pack-order')
  pack(@Body() body: unknown) {
    return body;
  }
}
