"""GPU time once a phone is hot: the cold time over the share of its speed that it sustains.

That share is the worst loop of a 20-minute stress test over its best: the phone's own, else its
chip's median, else that of its class. Headsets are built to hold their clocks.
"""

import numpy as np

from framecast.models.predict.arrays import Ints, first_known
from framecast.models.predict.formula import RANGE_SDS
from framecast.models.predict.hardware import PHONE
from framecast.models.predict.query import Query, Range
from framecast.models.runs import Floats

# Fitted on benchmarks/data/stability.csv: the GPU speed that parts the classes, each one's share,
# and the deviation within a class or a chip. Among fast chips the phone matters more than the chip.
_FAST_SPEED, _SHARES, _SDS = 1.15, (0.98, 0.78), (0.1, 0.22)
_PHONE_SD = 0.05


def _share(q: Query, dev: Ints) -> tuple[Floats, Floats]:
    fit, devices = q.design.fit, q.hardware.devices
    log_speed = q.hardware.log_speed[dev] + fit.efficiency[q.fold, fit.problem.slot[dev]]
    fast = (log_speed > np.log(_FAST_SPEED)).astype(int)
    own = np.array([1.0 if each.headset else each.sustained for each in devices], float)[dev]
    by_phone = np.array([each.sustained_by == "phone" for each in devices])[dev]
    sd = np.where(by_phone, _PHONE_SD, np.take(_SDS, fast)) * (own != 1)
    return first_known(own, np.take(_SHARES, fast)), sd


def once_hot(q: Query, time: Range) -> Range:
    (share, sd), log_clock = _share(q, q.dev), q.hardware.clock(q.asked)
    # A source that ran hot has shown what its phone sustains, and may have paid its share already.
    was_hot = q.of_source("was_hot") > 0
    share = share / np.where(was_hot & q.at_unknown_clock, _share(q, q.source_dev)[0], 1)
    shown = was_hot & q.same(PHONE)
    log_share = np.where(shown, log_clock - q.log_clock, np.log(share))
    reach = np.outer([0, -RANGE_SDS, RANGE_SDS], sd * ~shown)
    # A clock below the highest has given up part of that speed, and loses less.
    loss, least, most = np.maximum(np.minimum(log_clock, 0) - log_share + reach, 0)
    down = np.hypot(np.log(time.predicted / time.low), loss - least)
    up = np.hypot(np.log(time.high / time.predicted), most - loss)
    return Range(*time.predicted * np.exp([loss, loss - down, loss + up]))
