/* A stand-in for a V4L2 driver's ioctls. It is built against the kernel's own header, so it also checks the
 * agent's request numbers and structures. The device is a plain file that holds its buffers. */
#include <errno.h>
#include <linux/videodev2.h>
#include <string.h>
#include <time.h>

#define COUNT 4

/* Set by the test. */
unsigned fourcc, width, height, stride, bytes_used, buffer_bytes, data_offset, is_multi_planar;
unsigned damaged_every, fault, age_ms, is_stamp_wrong;
/* Read by the test. */
unsigned starts, exposure_mode = V4L2_EXPOSURE_APERTURE_PRIORITY, exposure, gain;

static unsigned is_queued[COUNT], is_streaming, sequence;
static long due_us;

static unsigned type(void) {
    return is_multi_planar ? V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE : V4L2_BUF_TYPE_VIDEO_CAPTURE;
}

static int format(struct v4l2_format *format) {
    if (format->type != type()) return EINVAL;
    memset(&format->fmt, 0, sizeof format->fmt);
    if (is_multi_planar)
        format->fmt.pix_mp = (struct v4l2_pix_format_mplane){
            .width = width, .height = height, .pixelformat = fourcc, .num_planes = 2,
            .plane_fmt = {{.sizeimage = buffer_bytes, .bytesperline = stride}}};
    else
        format->fmt.pix = (struct v4l2_pix_format){
            .width = width, .height = height, .pixelformat = fourcc,
            .sizeimage = buffer_bytes, .bytesperline = stride};
    return 0;
}

static int describe(struct v4l2_buffer *buffer) {
    if (buffer->type != type() || buffer->memory != V4L2_MEMORY_MMAP || buffer->index >= COUNT) return EINVAL;
    unsigned offset = buffer->index * buffer_bytes;
    if (!is_multi_planar) {
        buffer->bytesused = bytes_used, buffer->length = buffer_bytes, buffer->m.offset = offset;
        return 0;
    }
    if (buffer->length < 2) return EINVAL;
    buffer->length = 2;
    buffer->m.planes[0] = (struct v4l2_plane){
        .bytesused = bytes_used, .length = buffer_bytes, .m.mem_offset = offset, .data_offset = data_offset};
    buffer->m.planes[1] = (struct v4l2_plane){.bytesused = 1, .length = 1};
    return 0;
}

static int dequeue(struct v4l2_buffer *buffer) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long now_us = now.tv_sec * 1000000 + now.tv_nsec / 1000, stamp_us = is_stamp_wrong ? 1 : now_us - age_ms * 1000L;
    if (fault) return fault;
    if (!is_streaming) return EINVAL;
    if (now_us < due_us || !is_queued[sequence % COUNT]) return EAGAIN;
    due_us = now_us + 10000;
    buffer->index = sequence++ % COUNT;
    is_queued[buffer->index] = 0;
    buffer->flags = V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC;
    if (damaged_every && sequence % damaged_every == 0) buffer->flags |= V4L2_BUF_FLAG_ERROR;
    buffer->timestamp = (struct timeval){stamp_us / 1000000, stamp_us % 1000000};
    return describe(buffer);
}

static int set_control(struct v4l2_control *control) {
    switch (control->id) {
    case V4L2_CID_EXPOSURE_AUTO: exposure_mode = control->value; return 0;
    case V4L2_CID_EXPOSURE_ABSOLUTE:
        if (exposure_mode != V4L2_EXPOSURE_MANUAL) return EACCES;
        exposure = control->value;
        return 0;
    case V4L2_CID_ANALOGUE_GAIN: gain = control->value = control->value > 100 ? 100 : control->value; return 0;
    }
    return EINVAL;
}

/* Returns 0 or an errno. */
int driver_ioctl(unsigned request, void *argument) {
    switch (request) {
    case VIDIOC_QUERYCAP:
        *(struct v4l2_capability *)argument = (struct v4l2_capability){
            .capabilities = V4L2_CAP_DEVICE_CAPS | V4L2_CAP_VIDEO_CAPTURE,
            .device_caps = is_multi_planar ? V4L2_CAP_VIDEO_CAPTURE_MPLANE : V4L2_CAP_VIDEO_CAPTURE};
        return fault == ENODEV ? fault : 0;
    case VIDIOC_G_FMT: return format(argument);
    case VIDIOC_S_FMT: return fault == EBUSY ? fault : format(argument);
    case VIDIOC_S_CTRL: return set_control(argument);
    case VIDIOC_REQBUFS:
        ((struct v4l2_requestbuffers *)argument)->count = COUNT;
        is_streaming = sequence = 0;
        return 0;
    case VIDIOC_QUERYBUF: return describe(argument);
    case VIDIOC_QBUF: is_queued[((struct v4l2_buffer *)argument)->index % COUNT] = 1; return describe(argument);
    case VIDIOC_DQBUF: return dequeue(argument);
    case VIDIOC_STREAMON: is_streaming = 1, starts++; return *(unsigned *)argument == type() ? 0 : EINVAL;
    }
    return ENOTTY;
}
